#pragma once

/* One table of the index: open addressing, with its slots in the order of their hashes. With the
 * hash in the slot, a miss touches no job; with the order, it splits in one straight pass. */

#include "daemon/core/job.h"

/* No job has this hash. An empty slot does, and so comes after any other. */
#define HASH_EMPTY UINT32_MAX

/* A table has this many empty slots at its end. */
enum { SEEK_STRIDE = 4 };

struct slot {
    uint32_t hash;
    job_handle job;
};

struct table {
    struct slot *slots;
    uint32_t count;
    uint32_t length;   /* the capacity and a tail, as nothing wraps round */
    uint16_t capacity; /* the slots that hashes are spread over */
    uint8_t depth;     /* its hashes all start with the same so many bits */
};

static inline uint32_t table_home(const struct table *table, uint32_t hash)
{
    return (uint32_t)((uint64_t)(hash << table->depth) * table->capacity >> 32);
}

/* The first slot with that hash, or where it would go. */
static inline struct slot *table_seek(const struct table *table, uint32_t hash)
{
    struct slot *slot = &table->slots[table_home(table, hash)];
    /* Counting the last few steps has no branch to mispredict. */
    while (slot[SEEK_STRIDE - 1].hash < hash)
        slot += SEEK_STRIDE;
    return slot + (slot[0].hash < hash) + (slot[1].hash < hash) + (slot[2].hash < hash);
}

/* A stretch of another table's slots. */
struct slots {
    const struct slot *start, *end;
};

static inline struct slots table_slots(const struct table *table)
{
    return (struct slots){table->slots, table->slots + table->length};
}

/* A table of the jobs in `parts`, which are in order. Release its slots with free. */
struct table table_build(struct memory *memory, uint16_t capacity, uint8_t depth,
                         const struct slots *parts, size_t part_count);

/* False if its slots have moved. */
bool table_insert(struct table *table, struct memory *memory, struct slot added);
void table_remove(struct table *table, struct slot removed);
