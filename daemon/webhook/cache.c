#include "daemon/webhook/cache.h"

#include "protocol/limits.h"

#include <stdlib.h>

/* libcurl reuses no connection that has been idle for this long. */
#define STALE_US (120 * US_PER_S)

static void destroy_entry(void *context)
{
    struct cache_entry *entry = context;
    list_remove(&entry->in_unused);
    curl_share_cleanup(entry->share);
    free(entry);
}

void connection_cache_init(struct connection_cache *cache)
{
    *cache = (struct connection_cache){
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_entry)};
}

void connection_cache_deinit(struct connection_cache *cache)
{
    g_hash_table_unref(cache->entries);
}

static struct cache_entry *create_entry(const char *key)
{
    size_t key_size = strlen(key) + 1;
    struct cache_entry *entry = calloc(1, sizeof *entry + key_size);
    if (!entry)
        return NULL;
    memcpy(entry->key, key, key_size);
    entry->share = curl_share_init();
    if (entry->share && !curl_share_setopt(entry->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT) &&
        !curl_share_setopt(entry->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS) &&
        !curl_share_setopt(entry->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION))
        return entry;
    destroy_entry(entry);
    return NULL;
}

struct cache_entry *connection_cache_acquire(struct connection_cache *cache,
                                             const struct transfer *transfer)
{
    const struct target *target = transfer->target;
    char key[TRUST_VERSION_BYTES_MAX + ORIGIN_BYTES_MAX];
    struct text endpoint = target->url ? target->name : transfer->call.origin;
    endpoint.size = MIN(endpoint.size, ORIGIN_BYTES_MAX);
    *text_put(stpcpy(key, target->trust->version), endpoint) = '\0';

    struct cache_entry *entry = g_hash_table_lookup(cache->entries, key);
    if (!entry && (entry = create_entry(key)))
        g_hash_table_insert(cache->entries, entry->key, entry);
    if (entry) {
        entry->user_count++;
        cache->unused_count -= list_is_linked(&entry->in_unused);
        list_remove(&entry->in_unused);
    }
    return entry;
}

void connection_cache_release(struct connection_cache *cache, struct cache_entry *entry)
{
    if (--entry->user_count)
        return;
    entry->used_at_us = g_get_monotonic_time();
    list_append(&cache->unused, &entry->in_unused);
    cache->unused_count++;
}

bool connection_cache_evict(struct connection_cache *cache, bool needs_room)
{
    if (!cache->unused_count)
        return false;
    const struct cache_entry *oldest =
        OWNER(list_first(&cache->unused), struct cache_entry, in_unused);
    if (!needs_room && g_get_monotonic_time() < oldest->used_at_us + STALE_US)
        return false;
    cache->unused_count--;
    return g_hash_table_remove(cache->entries, oldest->key);
}
