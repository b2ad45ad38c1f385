#pragma once

#include "daemon/engine/state/state.h"

/* Copy what is live out of the oldest segment, in its present state, and have the segment dropped.
 * True if more can be done now. */
bool compaction_run(struct state *state);
