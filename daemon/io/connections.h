#pragma once

/* Carries bytes between sockets and the service. */

#include "daemon/core/list.h"
#include "daemon/service/service.h"

#include <event2/event.h>

struct connections {
    struct event_base *base;
    struct service *service;
    struct list all;
    size_t count, count_max;
};

/* Takes the socket over. One too many is told so, and closed. */
void connections_add(struct connections *connections, int fd);

void connections_close_all(struct connections *connections);
