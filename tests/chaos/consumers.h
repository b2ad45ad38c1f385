#pragma once

/* Subscribers that move to another node when theirs hangs up, and a webhook receiver. They turn
 * some jobs down, and write all that they see into the history. */

#include "tests/chaos/acceptor.h"
#include "tests/chaos/history.h"
#include "tests/chaos/layout.h"

#include <stdatomic.h>

enum { SHARING_SUBSCRIBERS = 2, SUBSCRIBERS = CHAOS_SHARDS + SHARING_SUBSCRIBERS };

struct consumers {
    struct history *history;
    const int *ports; /* of the nodes */
    int64_t wall_less_steady_us;
    struct acceptor receiver;
    struct subscriber {
        struct consumers *all;
        const char *queue;
        GThread *thread;
    } subscribers[SUBSCRIBERS];
    atomic_uint dials, arrivals;
    atomic_bool should_stop;
};

/* Also points the hooked queues at the receiver. */
void consumers_start(struct consumers *consumers, struct history *history, const int *ports);

/* After the nodes have stopped. */
void consumers_stop(struct consumers *consumers);
