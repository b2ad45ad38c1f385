#pragma once

#include "tests/chaos/acceptor.h"

#include <openssl/types.h>

#define TLS_PROXY_HOST "127.0.0.9"

/* Stands before PostgreSQL as a pooler does. Clients speak TLS to it and get records of the largest
 * size, and the server sees them come from TLS_PROXY_HOST. */
struct tls_proxy {
    struct acceptor acceptor;
    int target_port;
    SSL_CTX *context;
};

/* Returns a connection string that leads through it. */
const char *tls_proxy_start(struct tls_proxy *proxy, int target_port);
void tls_proxy_stop(struct tls_proxy *proxy);
