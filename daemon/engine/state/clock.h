#pragma once

/* The steady and the wall clock, and the checkpoint that carries them over a restart. */

#include "daemon/engine/state/state.h"

/* Once, after the replay. */
void state_start(struct state *state, struct reading reading);
void state_set_time(struct state *state, struct reading reading);
void state_advance_test_clock(struct state *state, int64_t by_us);

/* Append the checkpoint if it is stale. */
enum journal_answer checkpoint_save(struct state *state);

/* Sequence numbers order the jobs that have one time, and tell when each was put. */
uint64_t take_sequence(struct state *state);

/* Whether a delivery of the job, or of one that it replaced, has or may have started. */
bool may_have_started(const struct state *state, const struct job *job);
