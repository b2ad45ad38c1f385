#include "daemon/cluster/shards/internal.h"

#include <malloc.h>
#include <sodium.h>
#include <sys/eventfd.h>

enum {
    ERROR_PAUSE_US = 1000 * 1000,
    /* The memory of an engine this large is given back to the system. */
    TRIM_BYTES_MIN = 4 * 1024 * 1024,
};

/* False when the replica is to end. */
static bool await_assignment(struct replica *replica, struct assignment *assignment)
{
    g_mutex_lock(&replica->lock);
    while (!replica->has_new_assignment && !replica->is_quitting)
        g_cond_wait(&replica->changed, &replica->lock);
    replica->has_new_assignment = false;
    *assignment = replica->assignment;
    bool goes_on = !replica->is_quitting;
    g_mutex_unlock(&replica->lock);
    return goes_on;
}

/* End a replay for a reason that is no error, such as a new plan. */
static bool abandon_replay(struct error *err)
{
    return error_set(err, ERROR_UNAVAILABLE, "%s", "");
}

/* The work is tried again with each new assignment, so a cause is logged only when it is new. */
static void log_database_error(struct replica *replica, const char *action, const struct error *err)
{
    if (!*err->message || g_str_equal(err->message, replica->logged_error) ||
        atomic_load(&replica->log.database->is_closing))
        return;
    g_strlcpy(replica->logged_error, err->message, sizeof replica->logged_error);
    log_write(LOG_LEVEL_WARNING, "cannot %s shard %u: %s", action, replica->log.shard,
              err->message);
}

/* It fetches at least once, which checks the cache. */
static bool catch_up(struct replica *replica, int64_t head, bool is_replaying, struct error *err)
{
    struct cache *cache = &replica->cache;
    for (;;) {
        int64_t before = cache->last.number;
        enum fetch_result result = shard_fetch(&replica->log, cache, err);
        if (result == FETCH_FAILED)
            return false;
        if (result == FETCH_STALE_CACHE && is_replaying)
            return abandon_replay(err);
        if (result == FETCH_STALE_CACHE)
            cache_clear(cache);
        else if (cache->last.number >= head || cache->last.number == before)
            return true;
    }
}

static bool follow(struct replica *replica, const struct shard_state *state, struct error *err)
{
    if (!catch_up(replica, state->head, false, err))
        return false;
    cache_trim(&replica->cache, (uint32_t)MIN(state->floor, replica->cache.last.segment));
    return true;
}

/* Keep replaying while the old owner serves, so that the handover pauses only briefly. */
static bool prepare_takeover(struct replica *replica, const struct assignment *assignment,
                             struct cache_cursor *cursor, const struct replay *visitor,
                             struct error *err)
{
    if (assignment->state.head > replica->cache.last.number &&
        !(catch_up(replica, assignment->state.head, true, err) &&
          cache_replay(&replica->cache, cursor, visitor, err)))
        return false;
    return assignment->state.heir == assignment->node ||
           shard_set_heir(&replica->log, assignment->node, true, err);
}

/* Replay the log as it grows, until the shard is ours. */
static bool replay_until_claimed(struct replica *replica, struct cache_cursor *cursor,
                                 const struct replay *visitor, struct error *err)
{
    struct cache *cache = &replica->cache;
    for (replica->claim.epoch = 0; !replica->claim.epoch;) {
        struct assignment assignment;
        if (!cache_replay(cache, cursor, visitor, err))
            return false;
        if (!await_assignment(replica, &assignment) || !assignment.node ||
            assignment.state.target != assignment.node)
            return abandon_replay(err);
        const struct shard_state *state = &assignment.state;
        bool goes_on = true;
        if (!state->owner || state->owner == assignment.node)
            goes_on =
                shard_claim(&replica->log, assignment.node, state->epoch, &replica->claim, err);
        else
            goes_on = prepare_takeover(replica, &assignment, cursor, visitor, err);
        if (!goes_on)
            return false;
    }
    return true;
}

static bool replay(struct storage *storage, const struct replay *visitor, struct error *err)
{
    struct replica *replica = OWNER(storage, struct replica, storage);
    struct cache *cache = &replica->cache;
    struct cache_cursor cursor = {0};
    if (!replay_until_claimed(replica, &cursor, visitor, err))
        return false;
    heartbeat_wake(replica->setup.heartbeat);

    int64_t head = replica->claim.head;
    if (head < replica->confirmed_head) {
        atomic_store(&replica->found_loss, true);
        return error_set(err, ERROR_IO, "the database confirmed batch %lld, and now ends at %lld",
                         (long long)replica->confirmed_head, (long long)head);
    }
    if (!catch_up(replica, head, true, err))
        return false;
    if (cache->last.number != head)
        return error_set(err, ERROR_IO, "delayq_log ends at batch %lld, and not at %lld",
                         (long long)cache->last.number, (long long)head);
    if (cache_first_segment(cache) > MAX(replica->claim.floor, 1))
        return error_set(err, ERROR_IO, "delayq_log lacks the segments before %u",
                         cache_first_segment(cache));
    struct segment_file *first = NULL;
    int error = head ? 0 : cache_add_segment(cache, 1, &first);
    if (error)
        return error_set(err, ERROR_IO, "cannot write to %s: %s", cache->folder, strerror(error));
    return cache_replay(cache, &cursor, visitor, err);
}

/* Do the engine's storage tasks, and trim the log between them, until it is handed back. */
static void run_tasks(struct replica *replica)
{
    int64_t trimmed_floor = 0;
    bool has_failed = false;
    g_mutex_lock(&replica->lock);
    while (atomic_load(&replica->offered) && !replica->is_quitting) {
        struct storage_task *task = g_queue_pop_head(&replica->tasks);
        int64_t floor = replica->assignment.node ? replica->assignment.state.floor : 0;
        if (!task && (floor <= trimmed_floor || has_failed)) {
            g_cond_wait(&replica->changed, &replica->lock);
            has_failed = false;
            continue;
        }
        g_mutex_unlock(&replica->lock);
        struct error err;
        bool found_one = false;
        if (task)
            storage_perform(replica, task);
        else if (!shard_trim(&replica->log, &found_one, &err))
            has_failed = true;
        else if (!found_one)
            trimmed_floor = floor;
        if (!task && has_failed)
            log_database_error(replica, "trim the log of", &err);
        g_mutex_lock(&replica->lock);
    }
    g_mutex_unlock(&replica->lock);
}

static bool own(struct replica *replica, const struct assignment *assignment, struct error *err)
{
    if (!follow(replica, &assignment->state, err))
        return false;
    /* The replay starts from the assignment that stands, without waiting for newer ones. */
    g_mutex_lock(&replica->lock);
    replica->has_new_assignment = true;
    g_mutex_unlock(&replica->lock);
    struct engine *engine = engine_create(&replica->engine_setup, err);
    if (!engine)
        return false;

    replica->append.epoch = replica->history.epoch = replica->claim.epoch;
    replica->append.stamp = 1 + (int64_t)randombytes_uniform(UINT32_MAX);
    replica->releases_shard = false;
    atomic_store(&replica->offered, engine);
    eventfd_write(replica->setup.notify_fd, 1);
    run_tasks(replica);

    if (replica->releases_shard &&
        !shard_release(&replica->log, replica->claim.node, replica->claim.epoch, err))
        log_database_error(replica, "release", err);
    bool is_large = engine_memory_bytes(engine) > TRIM_BYTES_MIN;
    engine_destroy(engine);
    if (is_large)
        malloc_trim(0);
    replica->confirmed_head = replica->cache.last.number;
    return true;
}

static bool apply_assignment(struct replica *replica, const struct assignment *assignment,
                             struct error *err)
{
    const struct shard_state *state = &assignment->state;
    cache_drop_spares(&replica->cache);
    if (state->target == assignment->node)
        return own(replica, assignment, err);
    if (state->owner == assignment->node &&
        !shard_release(&replica->log, assignment->node, state->epoch, err))
        return false;
    if (state->heir == assignment->node &&
        !shard_set_heir(&replica->log, assignment->node, false, err))
        return false;
    if (state->standby == assignment->node)
        return state->head == replica->cache.last.number || follow(replica, state, err);
    cache_clear(&replica->cache);
    return true;
}

static void *run(void *context)
{
    struct replica *replica = context;
    for (struct assignment assignment; await_assignment(replica, &assignment);) {
        struct error err;
        if (!assignment.node)
            continue;
        if (apply_assignment(replica, &assignment, &err)) {
            *replica->logged_error = 0;
            continue;
        }
        if (err.code == ERROR_UNAVAILABLE) {
            log_database_error(replica, "load", &err);
            continue;
        }
        log_write(LOG_LEVEL_ERROR, "cannot load shard %u: %s", replica->log.shard, err.message);
        cache_clear(&replica->cache);
        eventfd_write(replica->setup.notify_fd, 1);
        g_usleep(ERROR_PAUSE_US);
    }
    cache_clear(&replica->cache);
    return NULL;
}

struct replica *replica_create(const struct replica_setup *setup, uint32_t shard,
                               const struct engine_setup *engine_setup)
{
    struct replica *replica = g_new0(struct replica, 1);
    replica->setup = *setup;
    replica->log = (struct shard_log){setup->database, shard};
    replica->cache.folder = setup->folder;
    replica->cache.salt = setup->config->salt + ((uint64_t)shard << 32);
    storage_init(replica);
    replica->storage.replay = replay;
    replica->engine_setup = *engine_setup;
    replica->engine_setup.storage = &replica->storage;
    replica->history = history_table_of(setup->history_database, shard);
    replica->engine_setup.history.files = &replica->history.files;
    g_mutex_init(&replica->lock);
    g_cond_init(&replica->changed);
    replica->thread = g_thread_new("replica", run, replica);
    return replica;
}

void replica_destroy(struct replica *replica)
{
    g_mutex_lock(&replica->lock);
    replica->is_quitting = true;
    g_mutex_unlock(&replica->lock);
    g_cond_signal(&replica->changed);
    g_thread_join(replica->thread);
    g_cond_clear(&replica->changed);
    g_mutex_clear(&replica->lock);
    g_free(replica);
}

void replica_assign(struct replica *replica, const struct assignment *assignment)
{
    g_mutex_lock(&replica->lock);
    replica->assignment = *assignment;
    replica->has_new_assignment = true;
    g_mutex_unlock(&replica->lock);
    g_cond_signal(&replica->changed);
}

struct engine *replica_offer(struct replica *replica, struct claim *claim)
{
    struct engine *engine = atomic_load(&replica->offered);
    if (engine)
        *claim = replica->claim;
    return engine;
}

void replica_take_back(struct replica *replica, bool releases_shard)
{
    g_mutex_lock(&replica->lock);
    replica->releases_shard = releases_shard;
    atomic_store(&replica->offered, NULL);
    g_mutex_unlock(&replica->lock);
    g_cond_signal(&replica->changed);
}

int64_t replica_head(const struct replica *replica)
{
    return atomic_load(&replica->cache.head);
}

bool replica_found_loss(const struct replica *replica)
{
    return atomic_load(&replica->found_loss);
}
