#include "daemon/journal/digest.h"

#include <sodium.h>

struct digest digest_with_key(const uint8_t key[DIGEST_KEY_BYTES], struct text queue,
                              struct text id)
{
    static_assert(crypto_shorthash_siphashx24_KEYBYTES == DIGEST_KEY_BYTES, "the key fits");
    static_assert(crypto_shorthash_siphashx24_BYTES == sizeof(struct digest), "the hash fits");
    char name[QUEUE_NAME_BYTES_MAX + 1 + JOB_ID_BYTES_MAX];
    char *end = text_put(text_put(text_put(name, queue), TEXT(" ")), id);
    struct digest digest;
    crypto_shorthash_siphashx24((unsigned char *)&digest, (unsigned char *)name,
                                (size_t)(end - name), key);
    return digest;
}
