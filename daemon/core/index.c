/* Each shard is open addressing with its slots in the order of their hashes. With the hash in the
 * slot, a miss or a resize touches no job; with the order, a resize is one straight pass. */

#include "daemon/core/index.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    CAPACITY_MIN = 24,
    TAIL_SLOTS = 8,
    PROBED_BYTES = 3 * CACHE_LINE_BYTES,
    PREFETCHED_SLOTS_MAX = 512
};

/* An empty slot has every bit set, and so comes after any hash. */
#define EMPTY UINT32_MAX

struct index_slot {
    uint32_t hash;
    job_handle job;
};

static size_t shard_number(struct digest digest)
{
    return digest.high >> (64 - INDEX_SHARD_BITS);
}

static uint32_t hash_of(struct digest digest)
{
    return (uint32_t)digest.low & ~UINT32_C(1);
}

static uint32_t home(const struct index_shard *shard, uint32_t hash)
{
    return (uint32_t)((uint64_t)hash * shard->capacity >> 32);
}

/* The first slot with that hash, or where it would go. */
static struct index_slot *seek(const struct index_shard *shard, uint32_t hash)
{
    struct index_slot *slot = &shard->slots[home(shard, hash)];
    while (slot->hash < hash)
        slot++;
    return slot;
}

/* Nothing wraps round. A tail takes what spills over the end, and its last slot stays empty. */
static void lengthen(struct index_shard *shard, struct memory *memory, uint32_t length)
{
    shard->slots = memory_resize(memory, shard->slots, length * sizeof *shard->slots);
    memset(shard->slots + shard->length, 0xff, (length - shard->length) * sizeof *shard->slots);
    shard->length = length;
}

static void resize(struct index_shard *shard, struct memory *memory, uint32_t capacity)
{
    struct index_shard old = *shard, new = {.count = old.count, .capacity = capacity};
    memory_prefetch_range(old.slots, MIN(old.length, PREFETCHED_SLOTS_MAX) * sizeof *old.slots);
    lengthen(&new, memory, capacity + TAIL_SLOTS);
    uint32_t next = 0;
    for (uint32_t at = 0; at < old.length; at++) {
        /* An empty slot is copied onto another, which spares a branch that is hard to guess. */
        struct index_slot slot = old.slots[at];
        uint32_t is_used = slot.hash != EMPTY;
        uint32_t place = home(&new, slot.hash & -is_used);
        place = place > next ? place : next;
        new.slots[place] = slot;
        next = place + is_used;
        if (next == new.length)
            lengthen(&new, memory, new.length + TAIL_SLOTS);
    }
    if (capacity < old.capacity)
        memory_release(old.slots, old.length * sizeof *old.slots);
    else
        free(old.slots);
    *shard = new;
}

void index_deinit(struct index *index)
{
    for (size_t number = 0; number < 1 << INDEX_SHARD_BITS; number++)
        free(index->shards[number].slots);
}

job_handle index_find(const struct index *index, const struct jobs *jobs, struct digest digest)
{
    const struct index_shard *shard = &index->shards[shard_number(digest)];
    if (!shard->slots)
        return 0;
    uint32_t hash = hash_of(digest);
    for (const struct index_slot *slot = seek(shard, hash); slot->hash == hash; slot++) {
        const struct job *job = job_at(jobs, slot->job);
        if (job->digest.low == digest.low && job->digest.high == digest.high)
            return slot->job;
    }
    return 0;
}

void index_add(struct index *index, struct memory *memory, struct digest digest, job_handle job)
{
    struct index_shard *shard = &index->shards[shard_number(digest)];
    /* From 80% full to 64%: 11 bytes a job. The shards get different sizes, so that they do
     * not all grow at one time, and one can use what another has left. */
    if (++shard->count * UINT64_C(5) > shard->capacity * UINT64_C(4))
        resize(shard, memory,
               shard->capacity < CAPACITY_MIN
                   ? CAPACITY_MIN + (uint32_t)(shard_number(digest) % (CAPACITY_MIN / 4))
                   : shard->capacity * 5 / 4);

    struct index_slot carried = {hash_of(digest), job};
    struct index_slot *slot = seek(shard, carried.hash);
    for (; carried.hash != EMPTY; slot++) {
        struct index_slot next = *slot;
        *slot = carried;
        carried = next;
    }
    if (slot == shard->slots + shard->length)
        lengthen(shard, memory, shard->length + TAIL_SLOTS);
}

void index_remove(struct index *index, struct memory *memory, struct digest digest, job_handle job)
{
    struct index_shard *shard = &index->shards[shard_number(digest)];
    struct index_slot *slots = shard->slots;
    uint32_t hole = home(shard, hash_of(digest));
    while (slots[hole].job != job)
        hole++;
    for (; (slots[hole + 1].hash != EMPTY) & (home(shard, slots[hole + 1].hash) <= hole); hole++)
        slots[hole] = slots[hole + 1];
    slots[hole] = (struct index_slot){EMPTY, EMPTY};

    if (--shard->count < shard->capacity / 8 && shard->capacity > 4 * CAPACITY_MIN)
        resize(shard, memory, shard->capacity / 4);
}

void index_prefetch(const struct index *index, const struct digest *digests, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        const struct index_shard *shard = &index->shards[shard_number(digests[at])];
        if (!shard->slots)
            continue;
        const struct index_slot *slot = &shard->slots[home(shard, hash_of(digests[at]))];
        memory_prefetch_range(slot, PROBED_BYTES);
    }
}

void index_prefetch_jobs(const struct index *index, const struct jobs *jobs,
                         const struct digest *digests, size_t count)
{
    index_prefetch(index, digests, count);
    for (size_t at = 0; at < count; at++) {
        const struct index_shard *shard = &index->shards[shard_number(digests[at])];
        uint32_t hash = hash_of(digests[at]);
        const struct index_slot *slot = shard->slots ? seek(shard, hash) : NULL;
        if (slot && slot->hash == hash) {
            memory_prefetch(job_at(jobs, slot->job));
            memory_prefetch(&job_at(jobs, slot->job)->link);
        }
    }
}

void index_each(const struct index *index, void (*visit)(void *context, job_handle job),
                void *context)
{
    for (size_t number = 0; number < 1 << INDEX_SHARD_BITS; number++) {
        const struct index_shard *shard = &index->shards[number];
        for (uint32_t at = 0; at < shard->length; at++)
            if (shard->slots[at].hash != EMPTY)
                visit(context, shard->slots[at].job);
    }
}
