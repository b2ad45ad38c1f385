#include "daemon/access/tokens.h"

#include <glib.h>
#include <sodium.h>

struct token_key {
    guint hash;
    uint8_t digest[TOKEN_DIGEST_BYTES];
};

struct entry {
    struct token_key key;
    struct grant grant;
};

/* The table's hash is keyed, and digests are compared in constant time, so the time that a search
 * takes says nothing of how near a guess was. */
struct tokens {
    GHashTable *entries;
    uint8_t hash_key[crypto_shorthash_KEYBYTES];
};

static guint hash_of(const void *key)
{
    return ((const struct token_key *)key)->hash;
}

static gboolean are_equal(const void *a, const void *b)
{
    return sodium_memcmp(((const struct token_key *)a)->digest,
                         ((const struct token_key *)b)->digest, TOKEN_DIGEST_BYTES) == 0;
}

static struct token_key key_of(const struct tokens *tokens, const uint8_t *digest)
{
    struct token_key key;
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, digest, TOKEN_DIGEST_BYTES, tokens->hash_key);
    memcpy(&key.hash, hash, sizeof key.hash);
    memcpy(key.digest, digest, sizeof key.digest);
    return key;
}

struct tokens *tokens_create(void)
{
    struct tokens *tokens = g_new(struct tokens, 1);
    tokens->entries = g_hash_table_new_full(hash_of, are_equal, g_free, NULL);
    crypto_shorthash_keygen(tokens->hash_key);
    return tokens;
}

void tokens_destroy(struct tokens *tokens)
{
    if (tokens)
        g_hash_table_unref(tokens->entries);
    g_free(tokens);
}

bool tokens_add(struct tokens *tokens, struct text token, const struct grant *grant)
{
    uint8_t digest[TOKEN_DIGEST_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)token.data, token.size);
    struct entry entry = {key_of(tokens, digest), *grant};
    return g_hash_table_add(tokens->entries, g_memdup2(&entry, sizeof entry));
}

size_t tokens_count(const struct tokens *tokens)
{
    return g_hash_table_size(tokens->entries);
}

static bool find(void *context, const uint8_t *digest, struct grant *grant)
{
    const struct tokens *tokens = *(struct tokens **)context;
    if (!tokens) {
        *grant = GRANT_ALL;
        return true;
    }
    if (!digest)
        return false;
    struct token_key key = key_of(tokens, digest);
    const struct entry *entry = g_hash_table_lookup(tokens->entries, &key);
    if (entry)
        *grant = entry->grant;
    return entry != NULL;
}

struct keyring tokens_keyring(struct tokens **tokens)
{
    return (struct keyring){.context = tokens, .find = find};
}
