/* A table that is seven eighths full splits in two of its own size, so growing leaves no holes in
 * the heap. Each shard has another size, so that the tables do not all split at one time and the
 * index takes 13 bytes a job at any count. */

#include "daemon/core/index.h"

#include "daemon/core/table.h"

#include <stdlib.h>

enum {
    FULL_CAPACITY_MIN = 2048,
    /* A shard's only table starts this many halvings below its full size. */
    FIRST_HALVINGS = 7,
    PROBED_BYTES = 3 * CACHE_LINE_BYTES,
};

static size_t shard_number(struct digest digest)
{
    return digest.high >> (64 - INDEX_SHARD_BITS);
}

static uint32_t hash_of(struct digest digest)
{
    return (uint32_t)digest.low & ~UINT32_C(1);
}

/* The shards' full sizes rise by about the same ratio, from one to two. */
static uint16_t capacity_of(size_t number, uint8_t halvings)
{
    size_t step = number * FULL_CAPACITY_MIN >> INDEX_SHARD_BITS;
    return (uint16_t)((FULL_CAPACITY_MIN + (2 * step + step * step / FULL_CAPACITY_MIN) / 3) >>
                      halvings);
}

static size_t entry_count(const struct index_shard *shard, const struct table *table)
{
    return (size_t)1 << (shard->depth - table->depth);
}

/* Any entry of a table is good for finding a slot. */
static struct table *entry_for(const struct index_shard *shard, uint32_t hash)
{
    return &shard->tables[(uint64_t)hash << shard->depth >> 32];
}

/* Only its first has the right count. */
static struct table *table_for(const struct index_shard *shard, uint32_t hash)
{
    struct table *entry = entry_for(shard, hash);
    return entry - ((size_t)(entry - shard->tables) & (entry_count(shard, entry) - 1));
}

static void enter(const struct index_shard *shard, struct table *first, struct table table)
{
    for (size_t at = 0; at < entry_count(shard, &table); at++)
        first[at] = table;
}

static void set_depth(struct index_shard *shard, struct memory *memory, uint8_t depth)
{
    struct table *tables = memory_resize(memory, NULL, sizeof *tables << depth);
    for (size_t at = 0; at < (size_t)1 << depth; at++)
        tables[at] = shard->tables[at << shard->depth >> depth];
    free(shard->tables);
    shard->tables = tables;
    shard->depth = depth;
}

static void resize_lone(struct index_shard *shard, struct memory *memory, uint16_t capacity)
{
    struct slot *old = shard->tables->slots;
    struct slots all = table_slots(shard->tables);
    enter(shard, shard->tables, table_build(memory, capacity, 0, &all, 1));
    free(old);
}

static void split(struct index_shard *shard, struct memory *memory, uint32_t hash)
{
    struct table old = *entry_for(shard, hash);
    uint8_t depth = (uint8_t)(old.depth + 1);
    if (depth > shard->depth) {
        /* Only forged digests could crowd one table so, and halving would not part them. */
        if ((size_t)old.capacity << depth > (size_t)shard->count * 16)
            return;
        set_depth(shard, memory, depth);
    }
    const struct slot *middle = table_seek(&old, (hash >> (32 - depth) | 1) << (32 - depth));
    struct slots lower = {old.slots, middle}, upper = {middle, table_slots(&old).end};
    struct table *first = table_for(shard, hash);
    enter(shard, first, table_build(memory, old.capacity, depth, &lower, 1));
    enter(shard, first + entry_count(shard, first),
          table_build(memory, old.capacity, depth, &upper, 1));
    free(old.slots);
}

/* False unless the table and its other half have become sparse. */
static bool merge(struct index_shard *shard, struct memory *memory, uint32_t hash)
{
    const struct table *table = entry_for(shard, hash);
    if (!table->depth)
        return false;
    uint32_t bit = UINT32_C(1) << (32 - table->depth);
    struct table *first = table_for(shard, hash & ~bit);
    struct table halves[] = {*first, *table_for(shard, hash | bit)};
    if (halves[0].depth != halves[1].depth ||
        halves[0].count + halves[1].count > table->capacity / 2U)
        return false;
    struct slots parts[] = {table_slots(&halves[0]), table_slots(&halves[1])};
    enter(shard, first,
          table_build(memory, table->capacity, (uint8_t)(table->depth - 1), parts, 2));
    for (size_t at = 0; at < 2; at++)
        memory_release(halves[at].slots, halves[at].length * sizeof(struct slot));
    if (!first->depth)
        set_depth(shard, memory, 0);
    return true;
}

void index_add(struct index *index, struct memory *memory, struct digest digest, job_handle job)
{
    size_t number = shard_number(digest);
    struct index_shard *shard = &index->shards[number];
    if (!shard->tables) {
        shard->tables = memory_resize(memory, NULL, sizeof *shard->tables);
        shard->halvings = FIRST_HALVINGS;
        *shard->tables = table_build(memory, capacity_of(number, FIRST_HALVINGS), 0, NULL, 0);
    }
    shard->count++;
    struct table *table = table_for(shard, hash_of(digest));
    if (!table_insert(table, memory, (struct slot){hash_of(digest), job}))
        enter(shard, table, *table);
    if (table->count <= table->capacity * 7U / 8)
        return;
    if (shard->halvings)
        resize_lone(shard, memory, capacity_of(number, --shard->halvings));
    else
        split(shard, memory, hash_of(digest));
}

void index_remove(struct index *index, struct memory *memory, struct digest digest, job_handle job)
{
    size_t number = shard_number(digest);
    struct index_shard *shard = &index->shards[number];
    struct table *table = table_for(shard, hash_of(digest));
    table_remove(table, (struct slot){hash_of(digest), job});
    shard->count--;
    if (table->count > table->capacity / 8U)
        return;
    if (!shard->depth && shard->halvings < FIRST_HALVINGS)
        resize_lone(shard, memory, capacity_of(number, ++shard->halvings));
    while (merge(shard, memory, hash_of(digest)))
        continue;
}

job_handle index_find(const struct index *index, const struct pool *items, struct digest digest)
{
    const struct index_shard *shard = &index->shards[shard_number(digest)];
    if (!shard->tables)
        return 0;
    uint32_t hash = hash_of(digest);
    for (const struct slot *slot = table_seek(entry_for(shard, hash), hash); slot->hash == hash;
         slot++) {
        if (digest_equal(*(const struct digest *)pool_at(items, slot->job), digest))
            return slot->job;
    }
    return 0;
}

void index_prefetch(const struct index *index, const struct digest *digests, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        const struct index_shard *shard = &index->shards[shard_number(digests[at])];
        if (!shard->tables)
            continue;
        const struct table *table = entry_for(shard, hash_of(digests[at]));
        memory_prefetch_range(&table->slots[table_home(table, hash_of(digests[at]))], PROBED_BYTES);
    }
}

void index_prefetch_jobs(const struct index *index, const struct jobs *jobs,
                         const struct digest *digests, size_t count)
{
    index_prefetch(index, digests, count);
    for (size_t at = 0; at < count; at++) {
        const struct index_shard *shard = &index->shards[shard_number(digests[at])];
        uint32_t hash = hash_of(digests[at]);
        const struct slot *slot = shard->tables ? table_seek(entry_for(shard, hash), hash) : NULL;
        if (slot && slot->hash == hash)
            job_prefetch(jobs, slot->job);
    }
}

/* NULL after the last. Start with NULL. */
static const struct table *next_table(const struct index_shard *shard, const struct table *table)
{
    if (!table)
        return shard->tables;
    table += entry_count(shard, table);
    return table < shard->tables + ((size_t)1 << shard->depth) ? table : NULL;
}

void index_each(const struct index *index, void (*visit)(void *context, job_handle job),
                void *context)
{
    for (size_t number = 0; number < 1 << INDEX_SHARD_BITS; number++)
        for (const struct table *table = NULL; (table = next_table(&index->shards[number], table));)
            for (uint32_t at = 0; at < table->length; at++)
                if (table->slots[at].hash != HASH_EMPTY)
                    visit(context, table->slots[at].job);
}

void index_deinit(struct index *index)
{
    for (size_t number = 0; number < 1 << INDEX_SHARD_BITS; number++) {
        for (const struct table *table = NULL; (table = next_table(&index->shards[number], table));)
            free(table->slots);
        free(index->shards[number].tables);
    }
}
