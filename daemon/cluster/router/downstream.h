#pragma once

/* A downstream is one client, as the router knows it. It has an upstream to each shard that it
 * uses. */

#include "daemon/cluster/links/links.h"
#include "daemon/cluster/members/heartbeat.h"
#include "daemon/cluster/router/tag_map.h"
#include "daemon/session/sessions.h"

struct router_setup {
    struct links *links;
    const struct node_status *status;
    size_t payload_bytes_max;
    uint64_t memory_bytes_max;
};

struct router {
    struct router_setup setup;
    struct sessions sessions;
    struct budget budget;
    struct memory memory;
    size_t shard_count, subscription_count;
    int64_t now_us, started_us;
    struct list downstreams, runnable;
    struct list unowned; /* upstreams that have something to send, and no owner to send it to */
    int64_t retry_us;    /* when those look for one again */
    uint64_t last_stream;
};

struct downstream {
    struct router *router;
    struct session *session;
    struct list in_router, turn;
    bool is_aborted;

    struct upstream **upstreams; /* by shard, made as they are needed */
    struct list changed_upstreams;
    struct list blocked_upstreams; /* that take no more from their owners until the client reads */
    size_t kept_bytes;             /* of the requests that they have no results for */

    struct buffer owed;       /* see replies.h */
    struct upstream *polling; /* that has its last command, if that is a long poll */
    struct tag_map tags;

    /* credits.c's own. */
    GHashTable *prefetches; /* by pattern; may be NULL */
    struct list changed_prefetches;
    struct list isolating_upstreams; /* that have a job to deliver alone, in turn */
    bool is_held;                    /* its upstreams have been told to deliver nothing */
};

static inline void downstream_wake(struct downstream *downstream)
{
    list_join(&downstream->router->runnable, &downstream->turn);
}

/* Close the connection in place of the next reply, since no reply would be sure to be true. */
static inline void downstream_abort(struct downstream *downstream)
{
    downstream->is_aborted = true;
    session_set_departure(downstream->session, DEPARTURE_CLEAN);
    session_abort(downstream->session);
}
