#pragma once

/* Which webhook call is made when: turns and caps for endpoints, and rest for one that fails. */

#include "daemon/engine/outlet.h"

void webhooks_offer(struct engine *engine, struct lane *lane);

/* Whether the destination is an endpoint that the config does not have. */
bool webhooks_lacks(const struct engine *engine, struct text destination);

/* Their caps may have changed. */
void webhooks_wake_all(struct engine *engine);

/* At the very end, when there are no offers left. */
void webhooks_deinit(struct engine *engine);
