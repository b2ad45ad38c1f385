#pragma once

/* Leases that no connection holds, and that only their receipts name: those of TAKE, and those of
 * subscribers that a stop has cut off. They last through a clean stop. */

#include "daemon/engine/state/attempts.h"

/* It has a receipt, and is in no list. A renewal gives it `lease_us`. */
void detached_add(struct state *state, struct lease *lease, int64_t until, int64_t lease_us,
                  enum lapse_cost cost);
void detached_renew(struct state *state, struct lease *lease);
/* End it next. */
void detached_remove(struct state *state, struct lease *lease);

/* At a stop: store some for the next run. True if more can be stored now. */
bool detached_save(struct state *state);
/* Just after a start that follows a clean stop. */
void detached_restore(struct state *state);
