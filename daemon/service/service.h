#pragma once

/* What the loop serves: one engine on a local folder, or this node's part of a cluster. Sockets
 * and HTTP know nothing else of it. */

#include "daemon/session/sessions.h"
#include "protocol/stats.h"

/* Work that may wait for the disk, and that touches nothing of the loop's. */
struct blocking_task {
    void (*run)(void *context);
    void (*finish)(void *context); /* back in the loop, which then turns at once */
    void *context;
};
/* The loop may stand still for this long while it runs. */
enum { BLOCKING_US_MAX = 800 };

struct service {
    struct sessions *sessions; /* of its clients */

    /* Work for one turn of the loop, and notify the sessions' owners. Returns the uptime by which
     * to turn again if no event comes first: LONG_AGO for at once, NEVER when idle. */
    int64_t (*turn)(struct service *service);

    /* After a turn: true if it has left a task, to be run before the loop sleeps. May be NULL.
     */
    bool (*take_blocking_task)(struct service *service, struct blocking_task *task);

    /* Why it cannot serve now, or NULL if it can. May itself be NULL. */
    const char *(*why_unready)(const struct service *service);
    /* Leave only this process's share in the counters of a queue's STATS or, with no name, of the
     * totals. May be NULL. */
    void (*keep_own_counters)(const struct service *service, struct text queue,
                              struct stats *stats);

    /* The tokens or the endpoints have changed. */
    void (*refresh)(struct service *service);

    /* Finish what is under way, and take nothing new. */
    void (*stop)(struct service *service);
    /* The grace is over: give up on the webhook calls that are left. */
    void (*cut_off)(struct service *service);
    bool (*has_stopped)(const struct service *service);
    /* True, with the cause logged, when it cannot go on. */
    bool (*has_failed)(const struct service *service);

    /* Destroy its sessions first. */
    void (*destroy)(struct service *service);
};

/* While anyone may be waiting, the service works about this long between looks at its sockets. */
enum { TURN_US = 100 };
