#pragma once

/* Timeouts of one length, which is shorter while there are many of them. */

#include "daemon/core/list.h"

#include <event2/event.h>
#include <event2/event_struct.h>

/* Zeroed, it is not running. */
struct timeout {
    struct timeouts *owner;
    struct list in_all;
    int64_t started_us;
};

/* Set the first three, and init. */
struct timeouts {
    int64_t length_us;
    size_t many;            /* 0 if the length never changes */
    int64_t many_length_us; /* while there are more than that */

    void (*expire)(struct timeout *timeout);
    struct list all; /* oldest first */
    size_t count;
    struct event timer;
};

/* `expire` must stop the timeout. */
void timeouts_init(struct timeouts *timeouts, struct event_base *base,
                   void (*expire)(struct timeout *timeout));
void timeouts_deinit(struct timeouts *timeouts);

bool timeouts_are_many(const struct timeouts *timeouts);
/* The oldest, if it has run for at least this long; else NULL. */
struct timeout *timeouts_oldest(const struct timeouts *timeouts, int64_t age_us);

/* Whether or not it is running. */
void timeout_start(struct timeout *timeout, struct timeouts *timeouts);
void timeout_stop(struct timeout *timeout);
