#include "daemon/engine/limits.h"

#include <sys/param.h>

/* Memory is reckoned from counts, not measured, so that room comes back as soon as jobs end. These
 * are upper bounds, with each thing's share of the indexes. */
enum {
    /* With room for a detail, which any job gains by failing or by a new `expires`. */
    BYTES_PER_JOB = 72 + 80,
    BYTES_PER_DETAIL = 48, /* more, as it may be a series */
    BYTES_PER_LANE = 2800,
    BYTES_PER_SUBSCRIPTION = 700,
    BYTES_PER_LEASE = 128,
    DRAINED_QUEUES_MAX = 10000,
    MIB = 1024 * 1024,
    /* Of address space: libraries, the threads' stacks and the journal's buffers. */
    PROGRAM_BYTES = 160 * MIB,
    GROUPS_PER_MEASUREMENT = 512,
    UNMEASURED_BYTES_MAX = 8 * MIB,
};

size_t limits_drained_queues_max(const struct engine *engine)
{
    return MIN(engine->backpressure.bytes_max / BYTES_PER_LANE, DRAINED_QUEUES_MAX);
}

static size_t lanes_in_use(const struct engine *engine)
{
    return engine->store.lanes.count - engine->drained_count;
}

bool limits_allow_lease(const struct engine *engine)
{
    return engine->leases.count * BYTES_PER_LEASE < engine->backpressure.bytes_max;
}

uint64_t engine_memory_bytes(const struct engine *engine)
{
    const struct store *store = &engine->store;
    return store->jobs.records.count * BYTES_PER_JOB +
           store->jobs.details.count * BYTES_PER_DETAIL + lanes_in_use(engine) * BYTES_PER_LANE +
           (uint64_t)engine->subscriber_count * BYTES_PER_SUBSCRIPTION;
}

void engine_set_memory_elsewhere(struct engine *engine, uint64_t bytes)
{
    engine->memory_elsewhere = bytes;
}

static bool has_memory(struct engine *engine)
{
    /* Input and output can each take twice their bytes, leases and drained queues once each, and
     * the program the rest. */
    uint64_t used =
        engine_memory_bytes(engine) + engine->memory_elsewhere + 8 * engine->backpressure.bytes_max;
    return used < engine->setup.memory_bytes_max && memory_is_ample(&engine->store.memory);
}

static bool has_lane(struct engine *engine, struct text name, struct text destination)
{
    const struct queue *queue = store_find_queue(&engine->store, name);
    return queue && (!destination.size || names_find(&queue->lanes, destination));
}

bool limits_allow(struct engine *engine, struct text queue, struct text destination,
                  struct refusal *refusal)
{
    if (!has_memory(engine))
        return refuse(refusal, ERROR_FULL,
                      "the daemon's memory is full; let jobs finish, or raise --max-memory");
    if (engine->store.jobs.records.count >= JOBS_MAX)
        return refuse(refusal, ERROR_FULL, "there can be no more than %d jobs; let some finish",
                      JOBS_MAX);
    return lanes_in_use(engine) < LANES_MAX || has_lane(engine, queue, destination) ||
           refuse(refusal, ERROR_FULL,
                  "there can be no more than %d queues and destinations; use one that exists",
                  LANES_MAX);
}

bool limits_allow_replay(struct engine *engine)
{
    /* A container's limit fails no allocation. The kernel ends the process with no word. */
    const struct engine_setup *setup = &engine->setup;
    if (setup->machine_bytes && ++engine->replay.groups % GROUPS_PER_MEASUREMENT == 0 &&
        setup->resident_bytes() + UNMEASURED_BYTES_MAX > setup->machine_bytes)
        return false;
    return memory_is_ample(&engine->store.memory);
}

bool limits_refuse_start(const struct engine *engine, struct refusal *refusal)
{
    uint64_t jobs = (uint64_t)engine->replay.jobs_max;
    uint64_t needed = jobs * BYTES_PER_JOB + lanes_in_use(engine) * BYTES_PER_LANE + PROGRAM_BYTES;
    refuse(refusal, ERROR_FULL, "it holds up to %ju jobs, which need %ju MiB of memory",
           (uintmax_t)jobs, (uintmax_t)(needed / MIB));
    if (engine->setup.machine_bytes)
        refusal_add(refusal, ", and the daemon may use %ju MiB",
                    (uintmax_t)(engine->setup.machine_bytes / MIB));
    return refusal_add(refusal, "; give it more, and start it again");
}
