#pragma once

/* Where the other nodes reach this one. */

#include "daemon/net/port.h"
#include "daemon/options/options.h"

struct node_port {
    struct port port;
    char address[PORT_NAME_BYTES_MAX]; /* in numbers, so that nobody has to look a name up */
};

/* `own_host` is advertised if the port is open on every address. Close the port afterwards. */
bool node_port_open(struct node_port *node_port, const struct options *options,
                    const char *own_host, struct error *err);
