#pragma once

/* What one worker keeps between calls: for each endpoint, its connections, addresses and TLS
 * sessions, in a libcurl share handle of their own. A single cache for all hosts has no bound in
 * libcurl, which also walks the whole of it after each call. */

#include "daemon/core/list.h"
#include "daemon/webhook/transfer.h"

struct cache_entry {
    CURLSH *share;
    size_t user_count;
    struct list in_unused;
    int64_t used_at_us;
    char key[];
};

struct connection_cache {
    GHashTable *entries;
    struct list unused; /* the least recently used first */
    size_t unused_count;
};

void connection_cache_init(struct connection_cache *cache);
/* Release all entries first. */
void connection_cache_deinit(struct connection_cache *cache);

/* The entry for the transfer's endpoint under its CA file. NULL when memory has run out. */
struct cache_entry *connection_cache_acquire(struct connection_cache *cache,
                                             const struct transfer *transfer);
void connection_cache_release(struct connection_cache *cache, struct cache_entry *entry);

/* Drop the least recently used entry, with its connections, if it is stale or if `needs_room`.
 * False if none was dropped. */
bool connection_cache_evict(struct connection_cache *cache, bool needs_room);
