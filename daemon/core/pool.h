#pragma once

#include "daemon/core/memory.h"

#include <stdint.h>

enum { POOL_CHUNK_BITS = 12, POOL_CHUNK_ITEMS = 1 << POOL_CHUNK_BITS };

/* Items of one size that never move, named by 32-bit handles. None has handle 0. */
struct pool {
    struct memory *memory;
    size_t item_size;
    size_t count; /* of items in use */
    char **items; /* for each chunk; apart from the rest, so that it stays in the cache */
    struct pool_chunk *chunks;
    uint32_t chunk_count, chunk_capacity;
    uint32_t run_items; /* whose pages are asked for together; a power of two */
    uint32_t open;      /* the top of a stack of chunks with room; 0 when there is none */
    uint32_t emptied;   /* and of those that pool_trim has yet to look at */
};

void pool_init(struct pool *pool, struct memory *memory, size_t item_size);
void pool_deinit(struct pool *pool);

/* The item's bytes are not set. */
uint32_t pool_take(struct pool *pool);
void pool_give(struct pool *pool, uint32_t handle);

/* Give one empty chunk back to the system; false if there is none. When items leave in no order,
 * all chunks become empty at about the same time, and to release them then would stall the loop. */
bool pool_trim(struct pool *pool);

static inline void *pool_at(const struct pool *pool, uint32_t handle)
{
    return pool->items[handle >> POOL_CHUNK_BITS] + handle % POOL_CHUNK_ITEMS * pool->item_size;
}
