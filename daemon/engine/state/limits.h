#pragma once

/* What the engine takes on before it says that it is full. */

#include "daemon/engine/state/state.h"

enum {
    LANES_MAX = 1000000, /* a queue is one, and each further destination in it another */
    JOBS_MAX = 2000000000,
};

uint64_t limits_memory_bytes(const struct state *state);

/* Whether there is memory for one more job, setting or subscription in this queue and, unless it is
 * empty, for this destination. */
bool limits_allow(struct state *state, struct text queue, struct text destination,
                  struct error *err);

/* Whether there is memory to limit the groups of the jobs that it has. */
bool limits_allow_groups(struct state *state, const struct queue *queue, struct error *err);
/* Whether there is memory for one more lease. */
bool limits_allow_lease(const struct state *state);
/* And for a notice of a job that owes one already. */
bool limits_allow_notice(struct state *state);
/* For a queue to keep the serial number of one more source. */
bool limits_allow_source(struct state *state, struct error *err);

/* How many drained queues are kept for their counters. */
size_t limits_drained_queues_max(const struct state *state);

/* Whether there is memory for the replay to go on. If not, the second says how much it needs. */
bool limits_allow_replay(struct state *state, uint64_t round);
bool limits_refuse_start(const struct state *state, uint64_t jobs, struct error *err);
