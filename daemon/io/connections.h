#pragma once

/* Carries bytes between sockets and the engine's sessions. */

#include "daemon/core/list.h"
#include "daemon/engine/engine.h"

#include <event2/event.h>

struct connections {
    struct event_base *base;
    struct engine *engine;
    struct list all;
    size_t count, count_max;
};

/* Takes the socket over. One too many is told so, and closed. */
void connections_add(struct connections *connections, int fd);

/* Send what the engine has for them, and close those that it is done with. */
void connections_flush(struct connections *connections);

void connections_close_all(struct connections *connections);
