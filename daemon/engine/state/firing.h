#pragma once

#include "daemon/engine/state/changes.h"

/* The job's present firing is over: done, dead or expired. A series goes on to its next, if it has
 * one. One that expires with no error was skipped, which is no failure. */
void end_firing(struct state *state, job_handle job, struct job_status *status,
                enum job_state job_state, struct text error);
