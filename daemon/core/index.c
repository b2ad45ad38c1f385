#include "daemon/core/index.h"

#include <stdlib.h>

enum { CAPACITY_MIN = 24, PROBES_USUAL = 6 };

/* Open addressing. With the hash in the slot, a miss or a resize touches no job. */
struct index_slot {
    uint32_t hash;
    job_handle job;
};

static size_t shard_number(struct digest digest)
{
    return digest.high >> (64 - INDEX_SHARD_BITS);
}

static uint32_t home(const struct index_shard *shard, uint32_t hash)
{
    return (uint32_t)((uint64_t)hash * shard->capacity >> 32);
}

static uint32_t next(const struct index_shard *shard, uint32_t at)
{
    return at + 1 == shard->capacity ? 0 : at + 1;
}

static uint32_t distance(const struct index_shard *shard, uint32_t from, uint32_t to)
{
    return to >= from ? to - from : to + shard->capacity - from;
}

static void fill(struct index_shard *shard, struct index_slot slot)
{
    uint32_t at = home(shard, slot.hash);
    while (shard->slots[at].job)
        at = next(shard, at);
    shard->slots[at] = slot;
}

static void resize(struct index_shard *shard, struct memory *memory, uint32_t capacity)
{
    struct index_shard old = *shard;
    shard->capacity = capacity;
    shard->slots = memory_zeroed(memory, capacity * sizeof *shard->slots);
    for (uint32_t at = 0; at < old.capacity; at++)
        if (old.slots[at].job)
            fill(shard, old.slots[at]);
    memory_release(old.slots, old.capacity * sizeof *old.slots);
}

void index_deinit(struct index *index)
{
    for (size_t number = 0; number < 1 << INDEX_SHARD_BITS; number++)
        free(index->shards[number].slots);
}

/* The first job with the digest's hash from `*at` on, or 0. */
static job_handle next_candidate(const struct index_shard *shard, uint32_t hash, uint32_t *at)
{
    for (; shard->slots[*at].job; *at = next(shard, *at))
        if (shard->slots[*at].hash == hash)
            return shard->slots[*at].job;
    return 0;
}

job_handle index_find(const struct index *index, const struct jobs *jobs, struct digest digest)
{
    const struct index_shard *shard = &index->shards[shard_number(digest)];
    uint32_t at = home(shard, (uint32_t)digest.low);
    for (job_handle found;
         shard->count && (found = next_candidate(shard, (uint32_t)digest.low, &at));
         at = next(shard, at)) {
        const struct job *job = job_at(jobs, found);
        if (job->digest.low == digest.low && job->digest.high == digest.high)
            return found;
    }
    return 0;
}

job_handle index_prefetch_job(const struct index *index, const struct jobs *jobs,
                              struct digest digest)
{
    const struct index_shard *shard = &index->shards[shard_number(digest)];
    uint32_t at = home(shard, (uint32_t)digest.low);
    job_handle found = shard->count ? next_candidate(shard, (uint32_t)digest.low, &at) : 0;
    if (found) {
        memory_prefetch(job_at(jobs, found));
        memory_prefetch(&job_at(jobs, found)->link);
    }
    return found;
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
    fill(shard, (struct index_slot){(uint32_t)digest.low, job});
}

void index_remove(struct index *index, struct memory *memory, struct digest digest, job_handle job)
{
    struct index_shard *shard = &index->shards[shard_number(digest)];
    uint32_t hole = home(shard, (uint32_t)digest.low);
    while (shard->slots[hole].job != job)
        hole = next(shard, hole);

    for (uint32_t at = next(shard, hole); shard->slots[at].job; at = next(shard, at)) {
        if (distance(shard, home(shard, shard->slots[at].hash), at) >= distance(shard, hole, at)) {
            shard->slots[hole] = shard->slots[at];
            hole = at;
        }
    }
    shard->slots[hole].job = 0;

    if (--shard->count < shard->capacity / 8 && shard->capacity > 4 * CAPACITY_MIN)
        resize(shard, memory, shard->capacity / 4);
}

void index_prefetch(const struct index *index, struct digest digest)
{
    const struct index_shard *shard = &index->shards[shard_number(digest)];
    if (!shard->slots)
        return;
    uint32_t at = home(shard, (uint32_t)digest.low);
    memory_prefetch(&shard->slots[at]);
    memory_prefetch(&shard->slots[at + PROBES_USUAL < shard->capacity ? at + PROBES_USUAL : 0]);
}

void index_each(const struct index *index, void (*visit)(void *context, job_handle job),
                void *context)
{
    for (size_t number = 0; number < 1 << INDEX_SHARD_BITS; number++) {
        const struct index_shard *shard = &index->shards[number];
        for (uint32_t at = 0; at < shard->capacity; at++)
            if (shard->slots[at].job)
                visit(context, shard->slots[at].job);
    }
}
