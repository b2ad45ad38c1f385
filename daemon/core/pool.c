#include "daemon/core/pool.h"

#include <assert.h>
#include <stdlib.h>

/* With clang, this header is in a package of its own. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

enum { RUN_BYTES_MAX = 96 * 1024, FEW_ITEMS = 64 };

struct pool_chunk {
    uint32_t live;
    uint32_t touched;    /* items past this many have never been handed out */
    uint32_t first_free; /* each free item holds the handle of the next */
    uint32_t next_open, next_emptied;
    bool is_among_emptied;
};

void pool_init(struct pool *pool, struct memory *memory, size_t item_size)
{
    /* Chunk 0 is never made, which keeps handle 0 free to mean "none". */
    *pool = (struct pool){.memory = memory, .item_size = item_size, .chunk_count = 1};
    pool->run_items = POOL_CHUNK_ITEMS;
    while (pool->run_items * item_size > RUN_BYTES_MAX)
        pool->run_items /= 2;
}

void pool_deinit(struct pool *pool)
{
    for (uint32_t number = 1; number < pool->chunk_count; number++)
        free(pool->items[number]);
    free(pool->items);
    free(pool->chunks);
}

static void add_chunk(struct pool *pool)
{
    assert(pool->chunk_count < UINT32_MAX >> POOL_CHUNK_BITS);
    if (pool->chunk_count >= pool->chunk_capacity) {
        size_t capacity = pool->chunk_capacity = pool->chunk_count * 2;
        pool->items = memory_resize(pool->memory, pool->items, capacity * sizeof(char *));
        pool->chunks = memory_resize(pool->memory, pool->chunks, capacity * sizeof *pool->chunks);
    }
    pool->open = pool->chunk_count++;
    pool->items[pool->open] = NULL;
    pool->chunks[pool->open] = (struct pool_chunk){0};
}

/* A pool that has outgrown one chunk is likely to go on, unless just a few items come and go. */
static void populate_ahead(const struct pool *pool, uint32_t handle)
{
    if (handle >> POOL_CHUNK_BITS > 1 && (handle & (pool->run_items - 1)) == FEW_ITEMS)
        memory_populate(pool_at(pool, handle), (pool->run_items - FEW_ITEMS) * pool->item_size);
}

uint32_t pool_take(struct pool *pool)
{
    if (!pool->open)
        add_chunk(pool);
    uint32_t number = pool->open;
    struct pool_chunk *chunk = &pool->chunks[number];
    if (!pool->items[number])
        pool->items[number] = memory_resize(pool->memory, NULL, POOL_CHUNK_ITEMS * pool->item_size);

    pool->count++;
    uint32_t handle = chunk->first_free;
    if (!handle) {
        handle = number << POOL_CHUNK_BITS | chunk->touched++;
        populate_ahead(pool, handle);
    }
    ASAN_UNPOISON_MEMORY_REGION(pool_at(pool, handle), pool->item_size);
    if (chunk->first_free)
        memcpy(&chunk->first_free, pool_at(pool, handle), sizeof handle);
    if (chunk->first_free)
        memory_prefetch(pool_at(pool, chunk->first_free));
    if (++chunk->live == POOL_CHUNK_ITEMS)
        pool->open = chunk->next_open;
    return handle;
}

static void note_if_empty(struct pool *pool, uint32_t number)
{
    if (!number || pool->chunks[number].live || pool->chunks[number].is_among_emptied)
        return;
    pool->chunks[number].is_among_emptied = true;
    pool->chunks[number].next_emptied = pool->emptied;
    pool->emptied = number;
}

void pool_give(struct pool *pool, uint32_t handle)
{
    uint32_t number = handle >> POOL_CHUNK_BITS;
    struct pool_chunk *chunk = &pool->chunks[number];
    memcpy(pool_at(pool, handle), &chunk->first_free, sizeof handle);
    ASAN_POISON_MEMORY_REGION(pool_at(pool, handle), pool->item_size);
    chunk->first_free = handle;
    pool->count--;
    if (chunk->live-- == POOL_CHUNK_ITEMS) {
        note_if_empty(pool, pool->open);
        chunk->next_open = pool->open;
        pool->open = number;
    }
    if (number != pool->open)
        note_if_empty(pool, number);
}

bool pool_trim(struct pool *pool)
{
    while (pool->emptied) {
        uint32_t number = pool->emptied;
        struct pool_chunk *chunk = &pool->chunks[number];
        pool->emptied = chunk->next_emptied;
        chunk->is_among_emptied = false;
        /* The top chunk is kept, or one item coming and going would make and free it each time. */
        if (chunk->live || number == pool->open || !pool->items[number])
            continue;
        memory_release(pool->items[number], POOL_CHUNK_ITEMS * pool->item_size);
        pool->items[number] = NULL;
        chunk->touched = chunk->first_free = 0;
        return true;
    }
    return false;
}
