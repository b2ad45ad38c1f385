#pragma once

#include "client/delayq.h"
#include "protocol/buffer.h"

#include <netdb.h>
#include <sys/socket.h>

enum { ADDRESSES_MAX = 8, HOST_BYTES_MAX = 255, PORT_BYTES_MAX = 5, TROUBLE_BYTES_MAX = 128 };

struct server_name {
    char host[HOST_BYTES_MAX + 1], port[PORT_BYTES_MAX + 1];
};

struct addresses {
    int error; /* getaddrinfo's */
    size_t count;
    struct {
        socklen_t size;
        struct sockaddr_storage where;
    } list[ADDRESSES_MAX];
};

/* A byte stream to the server. No call waits. One that returns false has said why in `trouble`,
 * and must be followed by transport_close. */
struct transport {
    enum { TRANSPORT_CLOSED, TRANSPORT_RESOLVING, TRANSPORT_CONNECTING, TRANSPORT_OPEN } state;
    int fd;
    struct server_name name;
    struct addresses addresses;
    size_t tried; /* of the addresses */
    char trouble[TROUBLE_BYTES_MAX];
};

/* False if `server` is not an address. */
bool transport_init(struct transport *transport, const char *server);
void transport_close(struct transport *transport);

/* Move towards TRANSPORT_OPEN. */
bool transport_connect(struct transport *transport);

bool transport_read(struct transport *transport, struct buffer *input);
bool transport_write(struct transport *transport, struct buffer *output);

/* Whether nothing, not even the end of the connection, waits to be read. */
bool transport_is_quiet(const struct transport *transport);

/* The descriptor and events that let it go on. No timeout. */
struct delayq_wait transport_wait_for(const struct transport *transport, bool has_output);
