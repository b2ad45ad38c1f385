#pragma once

/* Takes a port's connections, and hands each over once it is ready for use. */

#include "daemon/net/network.h"
#include "daemon/net/port.h"

struct listener;

/* Takes the stream over. It is tuned, and past its handshake if the port is TLS. */
typedef void listener_accepted(void *context, struct stream stream);

/* Borrows the network and the port. NULL when out of memory. */
struct listener *listener_create(const struct network *network, const struct port *port,
                                 listener_accepted *accepted, void *context);
/* Leave new connections in the kernel's backlog for a moment. */
void listener_pause(struct listener *listener);
/* Leaves the port open. Takes NULL. */
void listener_destroy(struct listener *listener);
