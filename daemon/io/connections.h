#pragma once

/* Carries bytes between sockets and front ends, within the limits on connections. */

#include "daemon/io/ports.h"
#include "daemon/io/timeouts.h"
#include "daemon/net/listener.h"
#include "daemon/service/front_end.h"

#include <glib.h>

enum {
    /* Of each kind of port. More wait in the kernel's backlog. */
    UNAUTHENTICATED_MAX = 256,
    AUTH_TIMEOUT_S = 10,
    AUTH_TIMEOUT_S_OF_MANY = 1, /* while there are over half that many */
    FIRST_REQUEST_TIMEOUT_S = 10,
    NEXT_REQUEST_TIMEOUT_S = 75, /* a scrape a minute keeps its connection */
    /* Beyond max-connections, so that a full daemon can still be probed and scraped. */
    HTTP_CONNECTIONS_RESERVED = 32,
};

/* The connections of one kind of port. */
struct connection_group {
    struct connections *connections;
    struct front_end front_end;
    GPtrArray *listeners;
    size_t count, reserved, unauthenticated_max;
    struct timeouts timeouts[WAIT_NONE];
};

struct connections {
    const struct network *network;
    struct connection_group groups[PORT_KINDS];
    struct list all;
    size_t count_max;
};

/* Past `count_max`, an idle HTTP connection makes way, or the new one is told so and closed. */
void connections_init(struct connections *connections, const struct network *network,
                      size_t count_max);
/* Zeroed is also fine. */
void connections_deinit(struct connections *connections);

/* Borrows the port until connections_stop. One front end serves all ports of a kind. False when out
 * of memory. */
bool connections_listen(struct connections *connections, enum port_kind kind,
                        struct front_end front_end, const struct port *port);
/* Have the front ends look again at the input that they have kept. */
void connections_resume(struct connections *connections);
/* Accept no more, and close those that their front ends have finished with. */
void connections_stop(struct connections *connections);

void connections_close_all(struct connections *connections);
