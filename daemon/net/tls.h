#pragma once

#include "protocol/reply.h"

#include <openssl/types.h>

/* PEM files; both NULL for no TLS. */
struct tls_files {
    char *cert, *key;
};

/* A reload replaces it, on the loop's thread: read it anew for each connection. */
struct tls {
    SSL_CTX *server; /* NULL with no certificate */
};

/* From any thread. Deinit either way. */
bool tls_init(struct tls *tls, const struct tls_files *files, struct error *err);
/* Connections that use it live on. */
void tls_deinit(struct tls *tls);
