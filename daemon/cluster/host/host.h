#pragma once

/* The shards that this node serves: their engines, on the loop's thread, and their remote sessions.
 * An engine runs only on a time at which the node's lease held. When that ends the engine is
 * dropped, as in a crash, and the log decides what became of its last commands. */

#include "daemon/cluster/links/link.h"
#include "daemon/cluster/shards/replica.h"
#include "daemon/service/setup.h"
#include "daemon/session/sessions.h"

struct host;

/* Borrows them all. Notices reach their queues through `router_sessions`. */
struct host *host_create(const struct service_setup *service, const struct replica_setup *replicas,
                         const struct node_status *status, struct sessions *router_sessions);
/* At the very end, while the links are still there. */
void host_close_notifiers(struct host *host);
void host_destroy(struct host *host);

struct link_user host_link_user(struct host *host);

/* The status has changed. */
void host_follow_plan(struct host *host);
/* How many batches this node's copy of each shard lacks. */
void host_measure_lags(const struct host *host, int64_t *lags);

/* A slice of every engine's work, at an uptime read after the links last were. True if there is
 * more to do now. */
bool host_run(struct host *host, int64_t now_us);
/* End the turn: start the writes and the webhook calls. Returns the uptime by which to run. */
int64_t host_commit(struct host *host);
/* Whether something since the last run, such as a lost link, has given it work. */
bool host_has_work(const struct host *host);

/* What this node has done since it started, in any shard. Only the counters are set. */
struct stats host_counters(const struct host *host);
bool host_serves(const struct host *host, uint32_t shard);

void host_refresh(struct host *host);

/* Shards leave as other nodes get ready for them; these say when not to wait for that. */
enum giving_up {
    GIVING_UP_NONE,
    GIVING_UP_UNWANTED, /* with those that no node is there to take */
    GIVING_UP_ALL,
};
void host_give_up(struct host *host, enum giving_up giving_up);

bool host_is_empty(const struct host *host);
/* The database has lost what it had confirmed. */
bool host_found_loss(const struct host *host);
