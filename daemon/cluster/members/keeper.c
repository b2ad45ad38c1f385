#include "daemon/cluster/members/keeper.h"

#include "daemon/machine/machine.h"

#include <errno.h>
#include <sodium.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { BEATS_PER_LEASE = 12, BEAT_US_MAX = 250 * 1000, RETRY_US = 100 * 1000 };

struct keeper {
    struct keeper_setup setup;
    struct database database;
    GThread *thread;
    int wake_fd;
    atomic_bool takes_shards, should_resign;

    GMutex lock;
    struct standing published;
    _Atomic uint64_t version;
    char *figures;
    _Atomic int64_t reported_us;

    /* The thread's own. */
    struct standing standing;
    bool is_member, announced_taking;
    int failures;
    int64_t next_beat_us, published_us;
};

static void copy_standing(struct standing *to, const struct standing *from)
{
    census_release(to->census);
    *to = *from;
    census_acquire(to->census);
}

static void publish(struct keeper *keeper)
{
    keeper->standing.version++;
    keeper->published_us = machine_read_clocks().uptime_us;
    g_mutex_lock(&keeper->lock);
    copy_standing(&keeper->published, &keeper->standing);
    g_mutex_unlock(&keeper->lock);
    atomic_store(&keeper->version, keeper->standing.version);
    eventfd_write(keeper->setup.news_fd, 1);
}

static void start_anew(struct keeper *keeper)
{
    keeper->is_member = false;
    keeper->standing.node = 1 + (int64_t)randombytes_uniform(UINT32_MAX);
    keeper->standing.serves_until_us = 0;
}

static bool join(struct keeper *keeper, bool takes_shards, struct refusal *refusal)
{
    g_autoptr(PGresult) result = database_ask(
        &keeper->database, refusal,
        "INSERT INTO delayq_node (id, address, lease_us, takes_shards) VALUES ($1, $2, $3, $4 > 0)"
        "ON CONFLICT (id) DO UPDATE SET beat = delayq_node.beat + 1, takes_shards = $4 > 0 "
        "RETURNING " NOTIFY_NODES,
        NUMBER(keeper->standing.node), STRING(keeper->setup.address),
        NUMBER(keeper->setup.lease_us), NUMBER(takes_shards));
    keeper->is_member = result != NULL;
    if (result)
        log_write(LOG_LEVEL_INFO, "joined the cluster as node %lld, at %s",
                  (long long)keeper->standing.node, keeper->setup.address);
    return keeper->is_member;
}

static bool beat(struct keeper *keeper, bool takes_shards, struct refusal *refusal)
{
    if (!keeper->is_member)
        return join(keeper, takes_shards, refusal);
    g_mutex_lock(&keeper->lock);
    g_autofree char *figures = g_strdup(keeper->figures ? keeper->figures : "{}");
    g_mutex_unlock(&keeper->lock);
    g_autoptr(PGresult) result = database_ask(
        &keeper->database, refusal,
        "UPDATE delayq_node SET beat = beat + 1, takes_shards = $2 > 0, figures = $3 WHERE id = $1 "
        "RETURNING CASE WHEN $4 > 0 THEN " NOTIFY_NODES "::text END",
        NUMBER(keeper->standing.node), NUMBER(takes_shards), STRING(figures),
        NUMBER(takes_shards != keeper->announced_taking));
    if (!result || PQntuples(result))
        return result != NULL;
    log_write(LOG_LEVEL_WARNING, "the other nodes took this one for lost; joining again");
    start_anew(keeper);
    /* A node that was away that long has no say on what the clock has done. */
    keeper->standing.clock = (struct cluster_clock){.era = keeper->standing.clock.era + 1};
    return join(keeper, takes_shards, refusal);
}

static bool record_step(struct keeper *keeper, int64_t steps_us, int64_t step_us,
                        struct refusal *refusal)
{
    g_autoptr(PGresult) result =
        database_ask(&keeper->database, refusal,
                     "UPDATE delayq_cluster SET clock_steps_us = $1 + $2 WHERE clock_steps_us = $1 "
                     "RETURNING " NOTIFY_NODES,
                     NUMBER(steps_us), NUMBER(step_us));
    if (result && PQntuples(result))
        log_write(LOG_LEVEL_WARNING,
                  "the database's clock has stepped by %lld ms; delays are not affected",
                  (long long)(step_us / US_PER_MS));
    return result != NULL;
}

static bool look(struct keeper *keeper, struct refusal *refusal)
{
    struct standing *standing = &keeper->standing;
    for (;;) {
        struct census *census = census_read(&keeper->database, keeper->setup.shard_count,
                                            keeper->failures ? NULL : standing->census, refusal);
        if (!census)
            return false;
        struct clock_sample sample = census->sample;
        int64_t step_us = clock_find_step(&standing->clock, &sample, keeper->setup.lease_us);
        if (!step_us) {
            clock_adopt(&standing->clock, &sample);
            census_release(standing->census);
            standing->census = census;
            return true;
        }
        census_release(census);
        if (!record_step(keeper, sample.steps_us, step_us, refusal))
            return false;
    }
}

static bool evict_the_lost(struct keeper *keeper, struct refusal *refusal)
{
    const struct census *census = keeper->standing.census;
    for (size_t at = 0; at < census->member_count; at++) {
        const struct member *member = &census->members[at];
        if (member->id == keeper->standing.node ||
            census->sample.asked_us - member->beat_seen_us < member->lease_us)
            continue;
        g_autoptr(PGresult) result =
            database_ask(&keeper->database, refusal,
                         "DELETE FROM delayq_node WHERE id = $1 AND beat = $2 "
                         "RETURNING " NOTIFY_NODES,
                         NUMBER(member->id), NUMBER(member->beat));
        if (!result)
            return false;
        if (PQntuples(result))
            log_write(LOG_LEVEL_WARNING, "node %lld at %s has been silent for its whole lease",
                      (long long)member->id, member->address);
    }
    return true;
}

/* A lease is extended only along with a fresh census and clock. */
static bool make_round(struct keeper *keeper, struct refusal *refusal)
{
    int64_t lease_us = keeper->setup.lease_us;
    int64_t sent_us = machine_read_clocks().uptime_us;
    bool takes_shards = atomic_load(&keeper->takes_shards);
    bool is_due = sent_us >= keeper->next_beat_us;
    if (is_due)
        keeper->next_beat_us = sent_us + MIN(lease_us / BEATS_PER_LEASE, BEAT_US_MAX);
    /* The loop answers each standing with a report. One that hangs must not keep its shards. */
    bool is_loop_alive = keeper->published_us - atomic_load(&keeper->reported_us) < lease_us;
    bool beats = is_loop_alive && (is_due || takes_shards != keeper->announced_taking);
    if ((beats && !beat(keeper, takes_shards, refusal)) || !look(keeper, refusal))
        return false;
    if (beats) {
        keeper->announced_taking = takes_shards;
        keeper->standing.serves_until_us = sent_us + lease_us / 3 * 2;
    }
    if (keeper->standing.is_away)
        log_write(LOG_LEVEL_INFO, "the database is back");
    keeper->standing.is_away = false;
    keeper->failures = 0;
    publish(keeper);
    return evict_the_lost(keeper, refusal);
}

/* One failure may be only a connection that was closed. */
static void note_failure(struct keeper *keeper, const struct refusal *refusal)
{
    keeper->next_beat_us = 0;
    if (++keeper->failures < 2 || keeper->standing.is_away)
        return;
    log_write(LOG_LEVEL_WARNING, "the database is away: %s", refusal->message);
    keeper->standing.is_away = true;
    publish(keeper);
}

static void resign(struct keeper *keeper)
{
    struct refusal refusal;
    if (!keeper->standing.is_away)
        PQclear(database_ask(&keeper->database, &refusal,
                             "DELETE FROM delayq_node WHERE id = $1 RETURNING " NOTIFY_NODES,
                             NUMBER(keeper->standing.node)));
    keeper->standing.has_resigned = true;
    publish(keeper);
}

static void *keep(void *context)
{
    struct keeper *keeper = context;
    while (!atomic_load(&keeper->should_resign)) {
        struct refusal refusal;
        if (!make_round(keeper, &refusal))
            note_failure(keeper, &refusal);
        database_await_news(&keeper->database, keeper->wake_fd,
                            keeper->standing.is_away ? machine_read_clocks().uptime_us + RETRY_US
                                                     : keeper->next_beat_us);
        eventfd_read(keeper->wake_fd, &(eventfd_t){0});
    }
    resign(keeper);
    return NULL;
}

struct keeper *keeper_create(const struct keeper_setup *setup, struct refusal *refusal)
{
    struct keeper *keeper = g_new0(struct keeper, 1);
    keeper->setup = *setup;
    keeper->takes_shards = setup->takes_shards;
    keeper->reported_us = machine_read_clocks().uptime_us;
    g_mutex_init(&keeper->lock);
    database_init(&keeper->database, setup->conninfo, setup->lease_us);
    keeper->database.listens = true;
    start_anew(keeper);
    keeper->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (keeper->wake_fd < 0) {
        refuse(refusal, ERROR_IO, "%s", strerror(errno));
    } else if (make_round(keeper, refusal) || keeper->standing.version) {
        keeper->thread = g_thread_new("keeper", keep, keeper);
        return keeper;
    }
    keeper_destroy(keeper);
    return NULL;
}

void keeper_destroy(struct keeper *keeper)
{
    if (keeper->thread) {
        keeper_resign(keeper);
        g_thread_join(keeper->thread);
    }
    if (keeper->wake_fd >= 0)
        close(keeper->wake_fd);
    database_deinit(&keeper->database);
    census_release(keeper->standing.census);
    census_release(keeper->published.census);
    g_free(keeper->figures);
    g_mutex_clear(&keeper->lock);
    g_free(keeper);
}

bool keeper_update(struct keeper *keeper, struct standing *standing)
{
    if (atomic_load(&keeper->version) <= standing->version)
        return false;
    g_mutex_lock(&keeper->lock);
    copy_standing(standing, &keeper->published);
    g_mutex_unlock(&keeper->lock);
    return true;
}

void keeper_report(struct keeper *keeper, char *figures)
{
    g_mutex_lock(&keeper->lock);
    g_free(keeper->figures);
    keeper->figures = figures;
    g_mutex_unlock(&keeper->lock);
    atomic_store(&keeper->reported_us, machine_read_clocks().uptime_us);
}

void keeper_wake(struct keeper *keeper)
{
    eventfd_write(keeper->wake_fd, 1);
}

void keeper_retire(struct keeper *keeper)
{
    atomic_store(&keeper->takes_shards, false);
    keeper_wake(keeper);
}

void keeper_resign(struct keeper *keeper)
{
    if (!atomic_exchange(&keeper->should_resign, true))
        keeper_wake(keeper);
}
