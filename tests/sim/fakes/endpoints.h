#pragma once

/* A courier whose calls hang until they are told to end. The config has the endpoint "named". */

#include "daemon/engine/engine.h"

struct courier endpoints_courier(void);

/* End one call, picked at random, in any way. False when there is none. */
bool endpoints_answer_one(struct engine *engine);
/* No outcome will come for the calls that are left. */
void endpoints_hang_up(void);
