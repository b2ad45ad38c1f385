#pragma once

/* Stands before one connection's commands: answers AUTH, and refuses what its token may not do. */

#include "daemon/access/grant.h"

enum {
    TOKEN_DIGEST_BYTES = 32,
    /* All that is held of a payload before AUTH. */
    UNAUTHENTICATED_PAYLOAD_BYTES_MAX = 4096,
};

/* The tokens that are valid now. */
struct keyring {
    void *context;
    /* `digest` is the SHA-256 of a token, or NULL for a client that has shown none. */
    bool (*find)(void *context, const uint8_t *digest, struct grant *grant);
};

struct gate {
    const struct keyring *keyring; /* NULL when the grant is fixed */
    bool is_admitted, has_token;
    bool is_open; /* its requests have been checked by another node, and say with what rights */
    uint8_t digest[TOKEN_DIGEST_BYTES];
    struct grant grant;
};

#define GATE_OPEN ((struct gate){.is_admitted = true, .is_open = true})
struct gate gate_with_keyring(const struct keyring *keyring);
struct gate gate_with_grant(struct grant grant);

/* As AUTH does. A wrong token changes nothing. */
bool gate_admit(struct gate *gate, struct text token, struct error *err);

/* True if the request may run. An AUTH that passes has taken effect, and is answered OK. */
bool gate_check(struct gate *gate, struct request *request, struct error *err);

/* After the keyring has changed. False if the connection has lost something, and must close. */
bool gate_refresh(struct gate *gate);

static inline size_t gate_payload_bytes_max(const struct gate *gate, size_t most)
{
    return gate->is_admitted || most < UNAUTHENTICATED_PAYLOAD_BYTES_MAX
               ? most
               : UNAUTHENTICATED_PAYLOAD_BYTES_MAX;
}
