#pragma once

/* What the loop serves: one engine on a local folder, or this node's part of a cluster. Sockets
 * and HTTP know nothing else of it. See daemon/engine/session.h for what a session does. */

#include "daemon/access/gate.h"
#include "daemon/engine/session.h"

/* Whoever carries a session's bytes. It is attended when the session has output or a new phase,
 * and may close that session then. */
struct carrier {
    void (*attend)(struct carrier *carrier);
};

/* Work that may wait for the disk, and that touches nothing of the loop's. */
struct loop_errand {
    void (*run)(void *context);
    void (*finish)(void *context); /* back in the loop, which then turns at once */
    void *context;
};
/* The loop may stand still for this long while it runs. */
enum { ERRAND_US_MAX = 800 };

/* The service's own. */
struct channel;

struct service {
    /* The totals of all connections, to which a front end adds what it holds itself. */
    struct backpressure *backpressure;

    struct channel *(*open)(struct service *service, struct carrier *carrier, struct gate gate);
    void (*close)(struct channel *channel);
    enum session_phase (*phase)(const struct channel *channel);
    bool (*is_admitted)(const struct channel *channel);
    /* Only while READING, with bytes that have just been read. */
    void (*receive)(struct channel *channel, struct text bytes, bool ended);
    struct text (*output)(const struct channel *channel);
    void (*sent)(struct channel *channel, size_t size);

    /* Work for one turn of the loop, and attend the carriers. Returns the uptime by which to turn
     * again if no event comes first: LONG_AGO for at once, NEVER when idle. */
    int64_t (*turn)(struct service *service);

    /* After a turn: true if it has left an errand, to be run before the loop sleeps. May be NULL.
     */
    bool (*take_errand)(struct service *service, struct loop_errand *errand);

    /* The tokens or the endpoints have changed. */
    void (*refresh)(struct service *service);

    /* Finish what is under way, and take nothing new. */
    void (*stop)(struct service *service);
    /* The grace is over: give up on the webhook calls that are left. */
    void (*cut_off)(struct service *service);
    bool (*has_stopped)(const struct service *service);
    /* True, with the cause logged, when it cannot go on. */
    bool (*has_failed)(const struct service *service);

    /* Close its channels first. */
    void (*destroy)(struct service *service);
};

/* While anyone may be waiting, the service works about this long between looks at its sockets. */
enum { TURN_US = 100 };
