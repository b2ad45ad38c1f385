#pragma once

/* What a queue does by itself as time passes and jobs change: jobs fall due and expire, lanes are
 * offered, timers are set, and what is no longer used goes. */

#include "daemon/engine/state.h"

void upkeep_run(struct engine *engine);

/* Have the lane offered afresh, as its outlets have changed. */
void upkeep_reroute(struct engine *engine, struct lane *lane);

/* At the very end. */
void upkeep_remove_queue(struct engine *engine, struct queue *queue);
