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

/* The most that all connections together hold of input, and also of output, before each is held to
 * a few kilobytes. */
size_t limits_buffered_bytes(const struct engine *engine);
