#pragma once

/* A client's life, and the way from a request to its handler. api/client.h has the rest. */

#include "daemon/engine/commands/client.h"

struct client *client_create(struct scheduler *scheduler, struct session *session,
                             const struct client_calls *calls);
