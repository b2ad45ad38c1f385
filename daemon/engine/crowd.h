#pragma once

/* Applies the backpressure to an engine's sessions. */

#include "daemon/engine/client.h"

/* Bring the totals up to date with what the session holds. */
void crowd_count(struct session *session);
/* Start the checks if the totals are over their limit, which a front end may also have caused. */
void crowd_watch(struct engine *engine);

bool crowd_holds_back_commands(const struct session *session);
bool crowd_holds_back_deliveries(const struct session *session);
