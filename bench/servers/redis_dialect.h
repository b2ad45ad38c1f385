#pragma once

/* A delay queue as Redis users build it. QUEUE:due and QUEUE:leased are sorted sets of ids,
 * QUEUE:jobs is a hash of payloads, and each step is one Lua script, so that it is atomic. */

#include "bench/harness/server.h"

extern const struct load_dialect redis_dialect;

bool redis_load_scripts(struct server *server, struct talk *talk);
bool redis_count(struct talk *talk, uint64_t *jobs);
