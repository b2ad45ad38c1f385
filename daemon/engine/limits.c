#include "daemon/engine/limits.h"

/* Memory is reckoned from counts, not measured, so that room comes back as soon as jobs end. These
 * are upper bounds, with each thing's share of the indexes. */
enum {
    /* With room for a detail, which any job gains by failing or by a new `expires`. */
    BYTES_PER_JOB = 72 + 80,
    BYTES_PER_DETAIL = 48, /* more, as it may be a series */
    BYTES_PER_LANE = 2800,
    BYTES_PER_SUBSCRIPTION = 700,
    BYTES_PER_LEASE = 128,
    BUFFERED_BYTES_MAX = 256 * 1024 * 1024,
};

size_t limits_buffered_bytes(const struct engine *engine)
{
    uint64_t share = engine->setup.memory_bytes_max / 16;
    return share < BUFFERED_BYTES_MAX ? share : BUFFERED_BYTES_MAX;
}

bool limits_allow_lease(const struct engine *engine)
{
    return engine->leases.count * BYTES_PER_LEASE < limits_buffered_bytes(engine);
}

uint64_t engine_memory_bytes(const struct engine *engine)
{
    const struct store *store = &engine->store;
    return store->jobs.records.count * BYTES_PER_JOB +
           store->jobs.details.count * BYTES_PER_DETAIL + store->lanes.count * BYTES_PER_LANE +
           (uint64_t)engine->subscriber_count * BYTES_PER_SUBSCRIPTION;
}

void engine_set_memory_elsewhere(struct engine *engine, uint64_t bytes)
{
    engine->memory_elsewhere = bytes;
}

static bool has_memory(struct engine *engine)
{
    /* Input and output can each take twice their bytes, leases once, and the program the rest. */
    uint64_t used =
        engine_memory_bytes(engine) + engine->memory_elsewhere + 8 * limits_buffered_bytes(engine);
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
    return engine->store.lanes.count < LANES_MAX || has_lane(engine, queue, destination) ||
           refuse(refusal, ERROR_FULL,
                  "there can be no more than %d queues and destinations; use one that exists",
                  LANES_MAX);
}
