#include "daemon/webhook/signer.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <sodium.h>

enum { KEY_BYTES_MIN = 24, KEY_BYTES_MAX = 64 };

void signer_deinit(struct signer *signer)
{
    while (signer->count > 0)
        EVP_MAC_CTX_free(signer->keys[--signer->count]);
}

static EVP_MAC_CTX *prepare_key(const unsigned char *key, size_t size)
{
    char digest[] = "SHA256";
    OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                               OSSL_PARAM_construct_end()};
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    EVP_MAC_CTX *prepared = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    if (prepared && EVP_MAC_init(prepared, key, size, parameters))
        return prepared;
    EVP_MAC_CTX_free(prepared);
    return NULL;
}

/* The size of the key, or 0. */
static size_t decode(struct text secret, unsigned char key[KEY_BYTES_MAX])
{
    const struct text prefix = TEXT(SECRET_PREFIX);
    size_t size = 0;
    if (!text_starts_with(secret, prefix))
        return 0;
    while (secret.data[secret.size - 1] == '=')
        secret.size--;
    if (sodium_base642bin(key, KEY_BYTES_MAX, secret.data + prefix.size, secret.size - prefix.size,
                          NULL, &size, NULL, sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
        return 0;
    return size;
}

bool signer_add(struct signer *signer, struct text secret, const char *place, struct error *err)
{
    if (signer->count == SECRETS_MAX)
        return error_set(err, ERROR_RANGE, "%s: at most %d secrets can be in use at once", place,
                         SECRETS_MAX);

    unsigned char key[KEY_BYTES_MAX];
    size_t size = decode(secret, key);
    EVP_MAC_CTX *prepared = size >= KEY_BYTES_MIN ? prepare_key(key, size) : NULL;
    sodium_memzero(key, sizeof key);
    if (size < KEY_BYTES_MIN)
        return error_set(err, ERROR_SYNTAX,
                         "%s: a secret is " SECRET_PREFIX " and the base64 of %d to %d bytes, with "
                         "nothing around it; make one with: echo " SECRET_PREFIX
                         "$(head -c 32 /dev/urandom | base64)",
                         place, KEY_BYTES_MIN, KEY_BYTES_MAX);
    if (!prepared)
        return error_set(err, ERROR_IO, "%s: OpenSSL cannot set up HMAC-SHA256", place);
    signer->keys[signer->count++] = prepared;
    return true;
}

static bool feed(EVP_MAC_CTX *mac, struct text text)
{
    return EVP_MAC_update(mac, (const unsigned char *)text.data, text.size);
}

bool signer_sign(const struct signer *signer, struct text webhook_id, struct text timestamp,
                 struct text body, char signatures[SIGNATURES_BYTES_MAX])
{
    char *end = signatures;
    for (size_t i = 0; i < signer->count; i++) {
        unsigned char digest[SHA256_DIGEST_LENGTH];
        size_t size = 0;
        EVP_MAC_CTX *mac = EVP_MAC_CTX_dup(signer->keys[i]);
        bool done = mac && feed(mac, webhook_id) && feed(mac, TEXT(".")) && feed(mac, timestamp) &&
                    feed(mac, TEXT(".")) && feed(mac, body) &&
                    EVP_MAC_final(mac, digest, &size, sizeof digest);
        EVP_MAC_CTX_free(mac);
        if (!done)
            return false;
        end = text_put(end, i == 0 ? TEXT("v1,") : TEXT(" v1,"));
        end += EVP_EncodeBlock((unsigned char *)end, digest, sizeof digest);
    }
    *end = '\0';
    return true;
}
