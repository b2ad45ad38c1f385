#pragma once

#include "daemon/engine/state/state.h"

/* Fill a new state from its journal. False if that cannot be read, or does not fit in memory. */
bool replay_journal(struct state *state, struct error *err);
