#pragma once

/* Which of a lane's ready jobs goes next. Where groups have limits, those that are within them take
 * turns, and the jobs with no group have one turn among them. */

#include "daemon/engine/state/lease.h"

/* 0 if none can go now. It stays next until turns_pass. */
job_handle turns_next(struct state *state, struct lane *lane);
/* That job has been leased. */
void turns_pass(struct state *state, struct lane *lane, const struct lease *lease);

/* Give some of the groups that have changed their turns, or take them away. */
void turns_run(struct state *state);
/* Go on with what a queue's groups wait for. Returns the steady time to do so again. */
int64_t turns_run_queue(struct state *state, struct queue *queue);
