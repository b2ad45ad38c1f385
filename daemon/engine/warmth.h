#pragma once

#include "daemon/engine/state.h"

/* Have the payloads of jobs that are soon due brought into the page cache. `due` is the time of the
 * queue's first waiting job on that clock. Returns the time, on that clock, to do this again. */
int64_t warm_soon_due(struct engine *engine, struct queue *queue, enum clock_kind clock,
                      int64_t due);
