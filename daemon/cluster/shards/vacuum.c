#include "daemon/cluster/shards/vacuum.h"

#include "daemon/folder/segment.h"
#include "daemon/log/log.h"

enum {
    DELETED_SEGMENTS_MIN = 4,
    /* A vacuum reads the whole of each index, so it waits for this part of the table to be dead. */
    TABLE_PARTS = 16,
};

struct vacuum {
    struct database database;
    GThread *thread;
    GMutex lock;
    GCond changed;
    /* Sums of all the shards' floors, which rise by one for each deleted segment. */
    int64_t floors, floors_at_next_run;
};

/* Returns the table's size in segments, or 0 on failure. */
static int64_t run_once(struct database *database)
{
    struct error err;
    g_autoptr(PGresult) size = NULL;
    /* Autovacuum gives way only to one that has waited for its lock. */
    if (database_run_script(database, "SET lock_timeout = 0", &err) &&
        database_run_script(database, "VACUUM delayq_log", &err))
        size = database_run(database, &err, "SELECT pg_total_relation_size('delayq_log')", NULL, 0);
    if (!size && !atomic_load(&database->is_closing))
        log_write(LOG_LEVEL_WARNING, "cannot vacuum delayq_log: %s", err.message);
    return size ? result_number(size, 0, 0) / SEGMENT_BYTES_MAX : 0;
}

static void *run(void *context)
{
    struct vacuum *vacuum = context;
    g_mutex_lock(&vacuum->lock);
    while (!atomic_load(&vacuum->database.is_closing)) {
        int64_t floors = vacuum->floors;
        if (!vacuum->floors_at_next_run || floors < vacuum->floors_at_next_run) {
            g_cond_wait(&vacuum->changed, &vacuum->lock);
            continue;
        }
        g_mutex_unlock(&vacuum->lock);
        int64_t segments = run_once(&vacuum->database);
        g_mutex_lock(&vacuum->lock);
        vacuum->floors_at_next_run = floors + MAX(DELETED_SEGMENTS_MIN, segments / TABLE_PARTS);
    }
    g_mutex_unlock(&vacuum->lock);
    return NULL;
}

struct vacuum *vacuum_create(struct database_target *database)
{
    struct vacuum *vacuum = g_new0(struct vacuum, 1);
    database_init(&vacuum->database, database);
    vacuum->database.has_no_timeout = true;
    g_mutex_init(&vacuum->lock);
    g_cond_init(&vacuum->changed);
    vacuum->thread = g_thread_new("vacuum", run, vacuum);
    return vacuum;
}

void vacuum_destroy(struct vacuum *vacuum)
{
    g_mutex_lock(&vacuum->lock);
    atomic_store(&vacuum->database.is_closing, true);
    g_cond_signal(&vacuum->changed);
    g_mutex_unlock(&vacuum->lock);
    g_thread_join(vacuum->thread);
    database_deinit(&vacuum->database);
    g_cond_clear(&vacuum->changed);
    g_mutex_clear(&vacuum->lock);
    g_free(vacuum);
}

void vacuum_follow_status(struct vacuum *vacuum, const struct node_status *status)
{
    const struct membership *membership = status->membership;
    if (!membership->member_count || membership->members[0].id != status->node)
        return;
    /* A floor is 0 until the shard's first batch, and then 1. */
    int64_t floors = 0;
    for (size_t shard = 0; shard < membership->shard_count; shard++)
        floors += MAX(membership->shards[shard].floor, 1);
    g_mutex_lock(&vacuum->lock);
    vacuum->floors = floors;
    if (!vacuum->floors_at_next_run)
        vacuum->floors_at_next_run = floors + DELETED_SEGMENTS_MIN;
    if (floors >= vacuum->floors_at_next_run)
        g_cond_signal(&vacuum->changed);
    g_mutex_unlock(&vacuum->lock);
}
