#pragma once

/* Carries bytes between sockets and the service. */

#include "daemon/core/list.h"
#include "daemon/io/strangers.h"
#include "daemon/net/listener.h"
#include "daemon/service/service.h"

#include <glib.h>

struct connections {
    const struct network *network;
    struct service *service;
    GPtrArray *listeners;
    struct list all;
    size_t count, count_max;
    struct strangers strangers;
};

/* One more than `count_max` is told so, and closed. */
void connections_init(struct connections *connections, const struct network *network,
                      struct service *service, size_t count_max);
/* Zeroed is also fine. */
void connections_deinit(struct connections *connections);

/* Borrows the port until connections_stop_listening. False when out of memory. */
bool connections_listen(struct connections *connections, const struct port *port);
void connections_stop_listening(struct connections *connections);

void connections_close_all(struct connections *connections);
