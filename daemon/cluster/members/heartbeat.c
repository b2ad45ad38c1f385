#include "daemon/cluster/members/heartbeat.h"

#include "daemon/cluster/database/schema.h"
#include "daemon/log/log.h"
#include "daemon/machine/machine.h"

#include <errno.h>
#include <sodium.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { BEATS_PER_LEASE = 12, BEAT_US_MAX = 250 * 1000, RETRY_US = 100 * 1000 };

struct heartbeat {
    struct heartbeat_setup setup;
    struct database database;
    GThread *thread;
    int wake_fd;
    atomic_bool takes_shards, should_resign;

    GMutex lock;
    struct node_status published;
    _Atomic uint64_t version;
    char *stats;
    _Atomic int64_t reported_us;

    /* The thread's own. */
    struct node_status status;
    bool is_member, announced_taking;
    int failures;
    int64_t next_beat_us, published_us;
};

static void copy_status(struct node_status *to, const struct node_status *from)
{
    membership_release(to->membership);
    *to = *from;
    membership_acquire(to->membership);
}

static void publish(struct heartbeat *heartbeat)
{
    heartbeat->status.version++;
    heartbeat->published_us = machine_read_clocks().uptime_us;
    g_mutex_lock(&heartbeat->lock);
    copy_status(&heartbeat->published, &heartbeat->status);
    g_mutex_unlock(&heartbeat->lock);
    atomic_store(&heartbeat->version, heartbeat->status.version);
    eventfd_write(heartbeat->setup.notify_fd, 1);
}

static void take_new_id(struct heartbeat *heartbeat)
{
    heartbeat->is_member = false;
    heartbeat->status.node = 1 + (int64_t)randombytes_uniform(UINT32_MAX);
    heartbeat->status.serves_until_us = 0;
}

static bool join(struct heartbeat *heartbeat, bool takes_shards, struct error *err)
{
    g_autoptr(PGresult) result = database_ask(
        &heartbeat->database, err,
        "INSERT INTO delayq_node (id, address, lease_us, takes_shards, version) "
        "VALUES ($1, $2, $3, $4 > 0, $5) "
        "ON CONFLICT (id) DO UPDATE SET beat = delayq_node.beat + 1, takes_shards = $4 > 0 "
        "RETURNING " NOTIFY_NODES,
        NUMBER(heartbeat->status.node), STRING(heartbeat->setup.address),
        NUMBER(heartbeat->setup.lease_us), NUMBER(takes_shards), NUMBER(SCHEMA_VERSION));
    heartbeat->is_member = result != NULL;
    if (result)
        log_write(LOG_LEVEL_INFO, "joined the cluster as node %lld, at %s",
                  (long long)heartbeat->status.node, heartbeat->setup.address);
    return heartbeat->is_member;
}

static bool beat(struct heartbeat *heartbeat, bool takes_shards, struct error *err)
{
    if (!heartbeat->is_member)
        return join(heartbeat, takes_shards, err);
    g_mutex_lock(&heartbeat->lock);
    g_autofree char *stats = g_strdup(heartbeat->stats ? heartbeat->stats : "{}");
    g_mutex_unlock(&heartbeat->lock);
    g_autoptr(PGresult) result = database_ask(
        &heartbeat->database, err,
        "UPDATE delayq_node SET beat = beat + 1, takes_shards = $2 > 0, figures = $3 WHERE id = $1 "
        "RETURNING CASE WHEN $4 > 0 THEN " NOTIFY_NODES "::text END",
        NUMBER(heartbeat->status.node), NUMBER(takes_shards), STRING(stats),
        NUMBER(takes_shards != heartbeat->announced_taking));
    if (!result || PQntuples(result))
        return result != NULL;
    log_write(LOG_LEVEL_WARNING, "the other nodes took this one for lost; joining again");
    take_new_id(heartbeat);
    /* Our own clock may have stood still meanwhile, so the old samples cannot show a step. */
    heartbeat->status.clock = (struct cluster_clock){.era = heartbeat->status.clock.era + 1};
    return join(heartbeat, takes_shards, err);
}

static bool record_step(struct heartbeat *heartbeat, int64_t steps_us, int64_t step_us,
                        struct error *err)
{
    g_autoptr(PGresult) result =
        database_ask(&heartbeat->database, err,
                     "UPDATE delayq_cluster SET clock_steps_us = $1 + $2 WHERE clock_steps_us = $1 "
                     "RETURNING " NOTIFY_NODES,
                     NUMBER(steps_us), NUMBER(step_us));
    if (result && PQntuples(result))
        log_write(LOG_LEVEL_WARNING,
                  "the database's clock has stepped by %lld ms; delays are not affected",
                  (long long)(step_us / US_PER_MS));
    return result != NULL;
}

static bool read_membership(struct heartbeat *heartbeat, struct error *err)
{
    struct node_status *status = &heartbeat->status;
    for (;;) {
        struct membership *membership =
            membership_read(&heartbeat->database, heartbeat->setup.shard_count,
                            heartbeat->failures ? NULL : status->membership, err);
        if (!membership)
            return false;
        struct clock_sample sample = membership->sample;
        int64_t step_us = clock_find_step(&status->clock, &sample, heartbeat->setup.lease_us);
        if (!step_us) {
            clock_adopt(&status->clock, &sample);
            membership_release(status->membership);
            status->membership = membership;
            return true;
        }
        membership_release(membership);
        if (!record_step(heartbeat, sample.steps_us, step_us, err))
            return false;
    }
}

static bool evict_silent_nodes(struct heartbeat *heartbeat, struct error *err)
{
    const struct membership *membership = heartbeat->status.membership;
    for (size_t at = 0; at < membership->member_count; at++) {
        const struct member *member = &membership->members[at];
        if (member->id == heartbeat->status.node ||
            membership->sample.asked_us - member->beat_seen_us < member->lease_us)
            continue;
        g_autoptr(PGresult) result =
            database_ask(&heartbeat->database, err,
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

/* A lease is extended only along with a fresh membership and clock. */
static bool run_round(struct heartbeat *heartbeat, struct error *err)
{
    int64_t lease_us = heartbeat->setup.lease_us;
    int64_t sent_us = machine_read_clocks().uptime_us;
    bool takes_shards = atomic_load(&heartbeat->takes_shards);
    bool is_due = sent_us >= heartbeat->next_beat_us;
    if (is_due)
        heartbeat->next_beat_us = sent_us + MIN(lease_us / BEATS_PER_LEASE, BEAT_US_MAX);
    /* The loop reports after each status. If it hangs, stop beating, so that others take over. */
    bool is_loop_alive = heartbeat->published_us - atomic_load(&heartbeat->reported_us) < lease_us;
    bool beats = is_loop_alive && (is_due || takes_shards != heartbeat->announced_taking);
    if ((beats && !beat(heartbeat, takes_shards, err)) || !read_membership(heartbeat, err))
        return false;
    if (beats) {
        heartbeat->announced_taking = takes_shards;
        heartbeat->status.serves_until_us = sent_us + lease_us / 3 * 2;
    }
    if (heartbeat->status.is_away)
        log_write(LOG_LEVEL_INFO, "the database is back");
    heartbeat->status.is_away = false;
    heartbeat->failures = 0;
    publish(heartbeat);
    return evict_silent_nodes(heartbeat, err);
}

/* It takes two failures in a row, as the first may be only a stale connection. */
static void note_failure(struct heartbeat *heartbeat, const struct error *err)
{
    heartbeat->next_beat_us = 0;
    if (++heartbeat->failures < 2 || heartbeat->status.is_away)
        return;
    log_write(LOG_LEVEL_WARNING, "the database is away: %s", err->message);
    heartbeat->status.is_away = true;
    publish(heartbeat);
}

static void resign(struct heartbeat *heartbeat)
{
    struct error err;
    if (!heartbeat->status.is_away)
        PQclear(database_ask(&heartbeat->database, &err,
                             "DELETE FROM delayq_node WHERE id = $1 RETURNING " NOTIFY_NODES,
                             NUMBER(heartbeat->status.node)));
    heartbeat->status.has_resigned = true;
    publish(heartbeat);
}

static void *run(void *context)
{
    struct heartbeat *heartbeat = context;
    while (!atomic_load(&heartbeat->should_resign)) {
        struct error err;
        if (!run_round(heartbeat, &err))
            note_failure(heartbeat, &err);
        database_await_notification(&heartbeat->database, heartbeat->wake_fd,
                                    heartbeat->status.is_away
                                        ? machine_read_clocks().uptime_us + RETRY_US
                                        : heartbeat->next_beat_us);
        eventfd_read(heartbeat->wake_fd, &(eventfd_t){0});
    }
    resign(heartbeat);
    return NULL;
}

struct heartbeat *heartbeat_create(const struct heartbeat_setup *setup, struct error *err)
{
    struct heartbeat *heartbeat = g_new0(struct heartbeat, 1);
    heartbeat->setup = *setup;
    heartbeat->takes_shards = setup->takes_shards;
    heartbeat->reported_us = machine_read_clocks().uptime_us;
    g_mutex_init(&heartbeat->lock);
    database_init(&heartbeat->database, setup->database);
    heartbeat->database.listens = true;
    take_new_id(heartbeat);
    heartbeat->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (heartbeat->wake_fd < 0) {
        error_set(err, ERROR_IO, "%s", strerror(errno));
    } else if (run_round(heartbeat, err) || heartbeat->status.version) {
        heartbeat->thread = g_thread_new("heartbeat", run, heartbeat);
        return heartbeat;
    }
    heartbeat_destroy(heartbeat);
    return NULL;
}

void heartbeat_destroy(struct heartbeat *heartbeat)
{
    if (heartbeat->thread) {
        heartbeat_resign(heartbeat);
        g_thread_join(heartbeat->thread);
    }
    if (heartbeat->wake_fd >= 0)
        close(heartbeat->wake_fd);
    database_deinit(&heartbeat->database);
    membership_release(heartbeat->status.membership);
    membership_release(heartbeat->published.membership);
    g_free(heartbeat->stats);
    g_mutex_clear(&heartbeat->lock);
    g_free(heartbeat);
}

bool heartbeat_update(struct heartbeat *heartbeat, struct node_status *status)
{
    if (atomic_load(&heartbeat->version) <= status->version)
        return false;
    g_mutex_lock(&heartbeat->lock);
    copy_status(status, &heartbeat->published);
    g_mutex_unlock(&heartbeat->lock);
    return true;
}

void heartbeat_report(struct heartbeat *heartbeat, char *stats)
{
    g_mutex_lock(&heartbeat->lock);
    g_free(heartbeat->stats);
    heartbeat->stats = stats;
    g_mutex_unlock(&heartbeat->lock);
    atomic_store(&heartbeat->reported_us, machine_read_clocks().uptime_us);
}

void heartbeat_wake(struct heartbeat *heartbeat)
{
    eventfd_write(heartbeat->wake_fd, 1);
}

void heartbeat_retire(struct heartbeat *heartbeat)
{
    atomic_store(&heartbeat->takes_shards, false);
    heartbeat_wake(heartbeat);
}

void heartbeat_resign(struct heartbeat *heartbeat)
{
    if (!atomic_exchange(&heartbeat->should_resign, true))
        heartbeat_wake(heartbeat);
}
