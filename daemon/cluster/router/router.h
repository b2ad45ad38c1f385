#pragma once

/* The clients' side of a node. A channel reads each command once, checks its rights, and sends it
 * down a leg to the shard's owner, which may be this node. Replies come back in order. */

#include "daemon/cluster/links/links.h"
#include "daemon/cluster/members/heartbeat.h"
#include "daemon/service/service.h"

struct router;

struct router_setup {
    struct links *links;
    const struct node_status *status;
    size_t payload_bytes_max;
    uint64_t memory_bytes_max;
};

struct router *router_create(const struct router_setup *setup);
/* Close its channels first. */
void router_destroy(struct router *router);

struct link_user router_link_user(struct router *router);

/* The status has changed. */
void router_follow_membership(struct router *router);

/* A slice of work. True if there is more to do now. */
bool router_run(struct router *router, int64_t now_us);
void router_attend_carriers(struct router *router);
/* The uptime by which to run again; LONG_AGO for at once. */
int64_t router_next_uptime(const struct router *router);

void router_refresh(struct router *router);
/* Each channel gets no more jobs, and finishes once it holds none and has been answered. */
void router_stop(struct router *router);
/* Whether any channel has yet to finish. */
bool router_is_at_work(const struct router *router);

struct backpressure *router_backpressure(struct router *router);
struct node_stats router_node_stats(const struct router *router);

/* The shard of a queue. */
uint32_t shard_of(struct text queue, size_t shard_count);

/* As in `struct service`. */
struct channel *channel_open(struct router *router, struct carrier *carrier, struct gate gate);
void channel_close(struct channel *channel);
enum session_phase channel_phase(const struct channel *channel);
bool channel_is_admitted(const struct channel *channel);
void channel_receive(struct channel *channel, struct text bytes, bool ended);
struct text channel_output(const struct channel *channel);
void channel_sent(struct channel *channel, size_t size);
