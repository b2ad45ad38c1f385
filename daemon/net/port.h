#pragma once

/* A listening socket. Clients wait in the kernel's backlog until a listener takes them. */

#include "daemon/net/address.h"
#include "protocol/reply.h"

#include <sys/socket.h>

enum { PORT_NAME_BYTES_MAX = 128 };

struct socket_address {
    struct sockaddr_storage storage;
    socklen_t size;
};

struct port {
    int fd; /* non-blocking; -1 once closed */
    bool is_tls;
    bool is_local;  /* on loopback, or a Unix socket */
    bool owns_file; /* a Unix socket's, which is removed with it */
    struct socket_address bound;
    char name[PORT_NAME_BYTES_MAX]; /* HOST:PORT with the real port, or unix:PATH; no scheme */
};

/* Blocks while a name is looked up, and takes its first address. */
bool net_address_resolve(const struct net_address *address, struct socket_address *resolved,
                         struct error *err);
bool socket_address_is_local(const struct socket_address *address);

/* After a failure there is nothing to close. */
bool port_bind(struct port *port, const struct net_address *address, struct error *err);
/* Take over a socket that the service manager has bound. */
bool port_adopt(struct port *port, int fd, bool is_tls, struct error *err);
/* Can be called twice. */
void port_close(struct port *port);
