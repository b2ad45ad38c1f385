#pragma once

#include "protocol/reply.h"

/* The client's side of TLS, between buffers: it touches no socket. OpenSSL is loaded only by a
 * client that has a tls:// server, since that takes longer than the whole of a plain `delayq put`.
 */
struct tls;

/* It trusts the certificates in `ca_file`, or the system's if that is NULL. */
struct tls *tls_create(const char *ca_file, struct error *err);
void tls_destroy(struct tls *tls);

/* Begin a new connection, whose certificate must be for `host`. Each of these adds what must be
 * sent to `ciphertext`. After a failure, tls_failure says why. */
bool tls_begin(struct tls *tls, const char *host, struct buffer *ciphertext);
bool tls_decrypt(struct tls *tls, struct text received, struct buffer *plain,
                 struct buffer *ciphertext);
bool tls_encrypt(struct tls *tls, struct text plain, struct buffer *ciphertext);

bool tls_has_shaken_hands(const struct tls *tls);
const char *tls_failure(const struct tls *tls);
