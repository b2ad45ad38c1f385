#pragma once

/* All the sockets that clients come to: those that systemd has passed, and those of the options. */

#include "daemon/net/port.h"
#include "daemon/options/credentials.h"

struct port_list {
    struct port *items;
    size_t count;
};

struct ports {
    struct port_list protocol, http; /* the first is never empty */
};

/* Deinit either way. */
bool ports_init(struct ports *ports, const struct options *options,
                const struct credentials *credentials, struct error *err);
/* Can be called twice. */
void ports_deinit(struct ports *ports);

/* Whether every port may be served with these. */
bool ports_check(const struct ports *ports, const struct credentials *credentials,
                 struct error *err);

/* Log each of them. The last line says that the daemon is ready. */
void ports_announce(const struct ports *ports);
