#pragma once

/* The least lateness that any server can have: a thread that stores nothing, and is awake in time,
 * sends a job's worth of bytes at each due microsecond, and the generator reads them. */

#include "client/load/load.h"

/* Fill in `count` times of a probe whose `per_second` is set. Deinit it whatever the outcome. */
bool loopback_probe(struct load_target *errors, uint64_t count, size_t job_bytes,
                    struct load_probe *probe);
