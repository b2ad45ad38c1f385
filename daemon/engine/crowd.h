#pragma once

/* Holds the bytes of all connections together within their limit. Past it, each is held to a few
 * kilobytes, and those that sit on more without moving are closed. */

#include "daemon/engine/client.h"

/* Bring the totals up to date with what the session holds. */
void crowd_count(struct session *session);

bool crowd_holds_back_commands(const struct session *session);
bool crowd_holds_back_deliveries(const struct session *session);
/* Whether the start of a command that the session holds, or the page that it builds, must go. */
bool crowd_refuses_input(const struct session *session);
bool crowd_refuses_page(const struct session *session, size_t size);
