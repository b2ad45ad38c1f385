#pragma once

/* All the sockets that clients come to: those that systemd has passed, and those of the options. */

#include "daemon/net/port.h"
#include "daemon/options/credentials.h"

enum port_kind { PORT_PROTOCOL, PORT_HTTP, PORT_KINDS };

struct ports {
    struct client_port {
        enum port_kind kind;
        struct port port;
    } * items;
    size_t adopted_count;                    /* the first ones, which are systemd's */
    size_t count, count_of_kind[PORT_KINDS]; /* there is always one for the protocol */
};

/* Deinit either way. */
bool ports_init(struct ports *ports, const struct options *options,
                const struct credentials *credentials, struct error *err);
/* Can be called twice. */
void ports_deinit(struct ports *ports);

/* Close all but our own HTTP ports, which answer probes during a stop. On systemd's sockets, new
 * clients wait for the next daemon. */
void ports_close_for_stop(struct ports *ports);

/* Whether every port may be served with these. */
bool ports_check(const struct ports *ports, const struct credentials *credentials,
                 struct error *err);

/* Log each of them. The last line says that the daemon is ready. */
void ports_announce(const struct ports *ports);
