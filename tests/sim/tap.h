#pragma once

/* The one part that looks inside the engine. It tells the model the moment at which each thing is
 * decided, which the replies alone would leave open. */

#include "daemon/engine/session.h"
#include "tests/sim/model/model.h"

void tap_begin(void);
void tap_end(void);

const int64_t *tap_clocks(const struct engine *engine);
/* Whether something waits for the disk or for memory, and will try again by a timer. */
bool tap_will_retry(const struct engine *engine);
/* Just before the wall clock steps. */
void tap_wall_steps(void);
/* Tell the model which clients are kept from more jobs for the sake of a suspect. */
void tap_note_isolation(void);
