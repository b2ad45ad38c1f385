#pragma once

#include "client/delayq.h"
#include "client/lib/address.h"
#include "client/lib/tls.h"

#include <netdb.h>
#include <sys/socket.h>

enum { ADDRESSES_MAX = 8 };

struct addresses {
    int error; /* getaddrinfo's */
    size_t count;
    struct {
        socklen_t size;
        struct sockaddr_storage where;
    } list[ADDRESSES_MAX];
};

/* A byte stream to one server. No call waits. One that returns false has said why in `failure`,
 * and must be followed by transport_close. Zero it, with `fd` at -1. */
struct transport {
    enum {
        TRANSPORT_CLOSED,
        TRANSPORT_RESOLVING,
        TRANSPORT_CONNECTING,
        TRANSPORT_HANDSHAKE,
        TRANSPORT_OPEN
    } state;
    int fd;
    const struct server_name *name; /* set while it is closed */
    struct tls *tls;                /* borrowed; needed for a tls:// name */
    struct buffer ciphertext;       /* TLS records that wait to be sent */
    struct addresses addresses;
    size_t tried; /* of the addresses */
    char failure[ERROR_BYTES_MAX];
};

void transport_close(struct transport *transport);

/* Move towards TRANSPORT_OPEN. */
bool transport_connect(struct transport *transport);

bool transport_read(struct transport *transport, struct buffer *input);

/* What it takes off `output` may have reached the server; the rest has not. */
bool transport_write(struct transport *transport, struct buffer *output);

/* Whether nothing, not even the end of the connection, waits to be read. */
bool transport_is_quiet(const struct transport *transport);

/* The descriptor and events that let it go on. No timeout. */
struct delayq_wait transport_wait_for(const struct transport *transport, bool has_output);
