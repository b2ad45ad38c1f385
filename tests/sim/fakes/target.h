#pragma once

/* The queues that notices go to, as if on another shard: slow, and at times away. */

#include "daemon/engine/engine.h"

/* Take what the engine has to send. */
void target_take_notices(struct engine *engine);
/* False if none waits for an answer. */
bool target_answer_one(struct engine *engine);
/* The engine is gone. */
void target_hang_up(void);
