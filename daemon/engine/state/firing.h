#pragma once

#include "daemon/engine/state/changes.h"

/* The job's present firing is over: done, dead or expired. A series goes on to its next, if it has
 * one. One that expires with no error was skipped, which is no failure. */
void end_firing(struct state *state, job_handle job, struct job_status *status,
                enum job_state job_state, struct text error);

/* Whether the job is a series with no firing after this one, and so will die. */
bool series_is_stuck(const struct state *state, job_handle job);

/* Before a firing may end as dead or expired: have the job's names at hand for the log and for a
 * notice, and add the room that this takes beside JOB_CHANGE_BYTES_MAX and the error. */
enum journal_answer prepare_failure(struct state *state, job_handle job, struct text error,
                                    size_t *size);
