#pragma once

/* What the engine takes on before it says that it is full. */

#include "daemon/engine/state.h"

enum {
    LANES_MAX = 1000000, /* a queue is one, and each further destination in it another */
    JOBS_MAX = 2000000000,
};

/* Whether there is memory for one more job, setting or subscription in this queue and, unless it is
 * empty, for this destination. */
bool limits_allow(struct engine *engine, struct text queue, struct text destination,
                  struct refusal *refusal);

/* Whether there is memory for one more lease. */
bool limits_allow_lease(const struct engine *engine);

/* How many drained queues are kept for their counters. */
size_t limits_drained_queues_max(const struct engine *engine);

/* Whether there is memory for the replay to go on. If not, the second says how much it needs. */
bool limits_allow_replay(struct engine *engine);
bool limits_refuse_start(const struct engine *engine, struct refusal *refusal);
