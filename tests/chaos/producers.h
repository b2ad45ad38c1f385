#pragma once

/* A few clients at each node, who start new traces at an even pace and take turns at their steps.
 * So one job's commands go through different nodes, and a stuck client holds up only one job. */

#include "tests/chaos/layout.h"
#include "tests/chaos/scenarios.h"

#include <stdatomic.h>

enum { PRODUCERS_PER_NODE = 4, PRODUCERS = CHAOS_NODES * PRODUCERS_PER_NODE };

/* The history's lock guards it. */
struct producers {
    struct history *history;
    const int *ports; /* of the nodes */
    struct producer {
        struct producers *all;
        int node;
        struct dice dice;
        GThread *thread;
    } each[PRODUCERS];
    GQueue agenda;       /* runs, soonest first */
    GPtrArray *sleepers; /* runs */
    atomic_int runs_awake;
    int64_t next_trace_us;
    atomic_bool is_resting, is_finishing, should_stop;
};

/* They start at rest. */
void producers_start(struct producers *producers, struct history *history, const int *ports);
void producers_resume(struct producers *producers);

/* Start no more traces, and wait until only sleeping ones are left. */
void producers_rest(struct producers *producers);

/* Have each client of this node send one PUT to the queue. */
void producers_aim(struct producers *producers, int node, const char *queue);

/* Take every trace to its end, and stop. */
void producers_finish(struct producers *producers);
