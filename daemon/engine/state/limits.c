#include "daemon/engine/state/limits.h"

#include "daemon/engine/state/lease.h"
#include "daemon/engine/state/series.h"

/* Memory is reckoned from counts, not measured, so that room comes back as soon as jobs end. These
 * are upper bounds, with each thing's share of the indexes. */
enum {
    /* With room for a detail, which any job gains by failing or by a new `expires`. */
    BYTES_PER_JOB = 72 + 80,
    BYTES_PER_SERIES = sizeof(struct series) + 16,
    BYTES_PER_LABEL = 40,
    BYTES_PER_GROUP = sizeof(struct group) + 64,
    BYTES_PER_NOTICE = 160,
    BYTES_PER_SOURCE = 400,
    BYTES_PER_LANE = 2800,
    BYTES_PER_SUBSCRIPTION = 700,
    BYTES_PER_LEASE = LEASE_BYTES + 8,
    DRAINED_QUEUES_MAX = 10000,
    MIB = 1024 * 1024,
    /* Of address space: libraries, the threads' stacks and the journal's buffers. */
    PROGRAM_BYTES = 160 * MIB,
    ROUNDS_PER_MEASUREMENT = 512,
    UNMEASURED_BYTES_MAX = 8 * MIB,
};

size_t limits_drained_queues_max(const struct state *state)
{
    return MIN(engine_memory_share(&state->setup) / BYTES_PER_LANE, DRAINED_QUEUES_MAX);
}

static size_t lanes_in_use(const struct state *state)
{
    return state->store.lanes.count - state->drained_count;
}

bool limits_allow_lease(const struct state *state)
{
    return state->leases.count * BYTES_PER_LEASE < engine_memory_share(&state->setup);
}

uint64_t limits_memory_bytes(const struct state *state)
{
    const struct store *store = &state->store;
    return store->jobs.records.count * BYTES_PER_JOB + store->series_count * BYTES_PER_SERIES +
           store->jobs.labels.count * BYTES_PER_LABEL +
           /* Any such job may come to need a group, and a group may outlast its jobs. */
           (store->groups.limited_labels + store->groups.pool.count) * BYTES_PER_GROUP +
           lanes_in_use(state) * BYTES_PER_LANE + state->notices.all.count * BYTES_PER_NOTICE +
           state->sources.count * BYTES_PER_SOURCE +
           state->subscription_count * BYTES_PER_SUBSCRIPTION;
}

static bool has_memory(struct state *state, uint64_t more)
{
    /* Input and output can each take twice their bytes, leases and drained queues once each, and
     * the program the rest. */
    uint64_t used = limits_memory_bytes(state) + more + state->memory_elsewhere +
                    8 * memory_share(state->setup.memory_bytes_max);
    return used < state->setup.memory_bytes_max && memory_is_ample(&state->store.memory);
}

bool limits_allow_notice(struct state *state)
{
    return has_memory(state, 0);
}

static bool allow_memory(struct state *state, struct error *err)
{
    return has_memory(state, 0) ||
           error_set(err, ERROR_FULL,
                     "the daemon's memory is full; let jobs finish, or raise --max-memory");
}

/* No command removes one, so they must not be able to crowd out the jobs. */
bool limits_allow_source(struct state *state, struct error *err)
{
    size_t most = memory_share(state->setup.memory_bytes_max) / BYTES_PER_SOURCE;
    if (state->sources.count + state->sources_elsewhere >= most)
        return error_set(err, ERROR_FULL,
                         "no more than %zu pairs of a queue and a source can have serial numbers; "
                         "use one that exists, or raise --max-memory",
                         most);
    return allow_memory(state, err);
}

static bool has_lane(struct state *state, struct text name, struct text destination)
{
    const struct queue *queue = store_find_queue(&state->store, name);
    return queue && (!destination.size || names_find(&queue->lanes, destination));
}

bool limits_allow(struct state *state, struct text queue, struct text destination,
                  struct error *err)
{
    if (!allow_memory(state, err))
        return false;
    if (state->store.jobs.records.count >= JOBS_MAX)
        return error_set(err, ERROR_FULL, "there can be no more than %d jobs; let some finish",
                         JOBS_MAX);
    return lanes_in_use(state) < LANES_MAX || has_lane(state, queue, destination) ||
           error_set(err, ERROR_FULL,
                     "there can be no more than %d queues and destinations; use one that exists",
                     LANES_MAX);
}

bool limits_allow_groups(struct state *state, const struct queue *queue, struct error *err)
{
    return has_memory(state, (uint64_t)queue->label_count * BYTES_PER_GROUP) ||
           error_set(err, ERROR_FULL,
                     "limits on groups take up to %d bytes of memory for each job that has one, "
                     "and the daemon lacks that; let jobs finish, or raise --max-memory",
                     BYTES_PER_GROUP);
}

bool limits_allow_replay(struct state *state, uint64_t round)
{
    /* A container's limit fails no allocation. The kernel ends the process with no word. */
    const struct engine_setup *setup = &state->setup;
    if (setup->machine_bytes && round % ROUNDS_PER_MEASUREMENT == 0 &&
        setup->resident_bytes() + UNMEASURED_BYTES_MAX > setup->machine_bytes)
        return false;
    return memory_is_ample(&state->store.memory);
}

bool limits_refuse_start(const struct state *state, uint64_t jobs, struct error *err)
{
    uint64_t needed = jobs * BYTES_PER_JOB + lanes_in_use(state) * BYTES_PER_LANE + PROGRAM_BYTES;
    error_set(err, ERROR_FULL, "it holds up to %ju jobs, which need %ju MiB of memory",
              (uintmax_t)jobs, (uintmax_t)(needed / MIB));
    if (state->setup.machine_bytes)
        error_add(err, ", and the daemon may use %ju MiB",
                  (uintmax_t)(state->setup.machine_bytes / MIB));
    return error_add(err, "; give it more, and start it again");
}
