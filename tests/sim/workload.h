#pragma once

/* What the clients say. */

#include "tests/sim/peer.h"

/* Pick the mix of commands for this seed. */
void workload_begin(void);

/* One command, or a run of them. */
void workload_speak(struct peer *peer);
/* Ask for all that every queue holds. */
void workload_audit(struct peer *peer);

/* From nothing to a few of the weather's spans, and often the same as before. */
int64_t workload_duration_us(void);
