#pragma once

/* A transport whose calls hang until they are told to end. The config has the endpoint "named". */

#include "daemon/engine/engine.h"

/* Both for a new process. */
struct webhook_transport endpoints_transport(void);
struct limiter *endpoints_limiter(void);

/* End one call, picked at random, in any way. False when there is none. */
bool endpoints_answer_one(void);
/* No outcome will come for the calls that are left. */
void endpoints_hang_up(void);
