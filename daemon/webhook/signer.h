#pragma once

/* Signatures as Standard Webhooks specifies them. */

#include "protocol/reply.h"

#include <openssl/types.h>

#define SECRET_PREFIX "whsec_"

enum {
    SECRETS_MAX = 8,
    SIGNATURE_BYTES = 48, /* "v1,", 44 of base64, and a space or the terminator */
    SIGNATURES_BYTES_MAX = SECRETS_MAX * SIGNATURE_BYTES,
};

/* Zeroed, it has no secret. Once it has them all, any number of threads may sign with it. */
struct signer {
    EVP_MAC_CTX *keys[SECRETS_MAX];
    size_t count;
};

void signer_deinit(struct signer *signer);

/* `place` says in an error where the secret was written. The secret itself is never shown. */
bool signer_add(struct signer *signer, struct text secret, const char *place, struct error *err);

/* The value of webhook-signature: one signature for each secret. False when memory runs out. */
bool signer_sign(const struct signer *signer, struct text webhook_id, struct text timestamp,
                 struct text body, char signatures[SIGNATURES_BYTES_MAX]);
