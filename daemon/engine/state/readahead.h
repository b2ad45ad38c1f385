#pragma once

#include "daemon/engine/state/state.h"

/* Have the payloads of jobs that are soon due brought into the page cache. `due` is the time of the
 * queue's first waiting job on that clock. Returns the time, on that clock, to do this again. */
int64_t read_ahead_soon_due(struct state *state, struct queue *queue, enum clock_kind clock,
                            int64_t due);
