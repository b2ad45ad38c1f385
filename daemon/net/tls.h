#pragma once

#include "protocol/reply.h"

#include <openssl/types.h>

/* PEM files; each may be NULL. */
struct tls_files {
    char *cert, *key, *ca;
};

/* A reload replaces both, on the loop's thread: read them anew for each connection. */
struct tls {
    SSL_CTX *server; /* NULL with no certificate */
    SSL_CTX *client; /* verifies against `ca`, or the system's authorities */
};

/* From any thread. Deinit either way. */
bool tls_init(struct tls *tls, const struct tls_files *files, struct refusal *refusal);
/* Connections that use it live on. */
void tls_deinit(struct tls *tls);
