#pragma once

/* A blocking TLS client that verifies the server. */

#include "daemon/net/tls.h"
#include "tests/net/rig.h"

#include <openssl/ssl.h>

/* A new certificate for 127.0.0.1, which is its own authority. */
struct tls_files secure_make_identity(const char *curve);

/* NULL if the handshake fails. `version` is such as TLS1_2_VERSION, or 0 for the newest. */
SSL *secure_open(int port, const char *ca, int version);
void secure_close(SSL *ssl);

void secure_write(SSL *ssl, struct text bytes);
/* Up to the next line end; an empty line once the daemon has closed. */
void secure_expect(SSL *ssl, const char *pattern);

/* Both ports answer, with a certificate that `ca` vouches for. */
void secure_require_service(int tls_port, int https_port, const char *ca);
