#pragma once

/* What a queue does by itself as time passes and jobs change: jobs fall due and expire, lanes are
 * offered, timers are set, and what is no longer used goes. */

#include "daemon/engine/delivery/consumers.h"
#include "daemon/engine/delivery/webhooks.h"

struct scheduler {
    struct state *state;
    struct consumers *consumers;
    struct webhooks *webhooks;
    struct heap soonest[CLOCK_COUNT], oldest; /* of the queues, for STATS */
    struct list drained_queues;               /* oldest first */
};

/* Go through the lanes that have been touched, with so many steps for each rank. */
void scheduler_run(struct scheduler *scheduler, int steps);

/* Removes all queues. */
void scheduler_deinit(struct scheduler *scheduler);
