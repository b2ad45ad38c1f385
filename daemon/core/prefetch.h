#pragma once

/* With thousands of queues, each turn finds its queue in no cache, and the way to its first job has
 * several steps that each wait for memory. Taking each step for a group of lanes overlaps them. */

#include "daemon/core/store.h"

enum { PREFETCHED_LANES_MAX = NAMES_GUESSED_MAX };

/* Fewer lanes stay in the cache by themselves. */
static inline bool prefetch_pays(const struct store *store)
{
    return store->lanes.count > 1024;
}

/* The lanes that the first PREFETCHED_LANES_MAX in a list stand for. */
void prefetch_listed_lanes(const struct store *store, const struct list *list,
                           struct lane *(*lane_of)(struct list *node));

/* The main lanes of those of the queues that exist. */
void prefetch_queues(const struct store *store, const struct text *names, size_t count);
