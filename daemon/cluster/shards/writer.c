#include "daemon/cluster/shards/writer.h"

#include "daemon/cluster/links/bytes.h"
#include "daemon/log/log.h"
#include "daemon/machine/machine.h"

#include <errno.h>
#include <sys/eventfd.h>

enum { COMMIT_BYTES_ENOUGH = 8 * 1024 * 1024, RETRY_US = 50 * 1000 };

struct writer {
    struct database database;
    int notify_fd;
    GThread *thread;
    bool has_additions; /* the loop's own */

    GMutex lock;
    GCond has_work, has_completed;
    struct list waiting;
    bool is_stopping;

    /* The thread's own. */
    GPtrArray *in_flight;
    struct buffer rows, batches;
};

/* The epoch is the fence. A batch is sent again if its answer was lost; this commit then waits for
 * the standby on its behalf. Whatever row has the batch's key is overwritten, so that an OK always
 * means that these bytes are stored. */
static const char statement[] =
    "WITH asked AS (SELECT a[i][1] AS shard, a[i][2] AS epoch, a[i][3] AS stamp,"
    "    a[i][4] AS segment, a[i][5] AS number, a[i][6] AS floor, a[i][7] AS start, a[i][8] AS size"
    "  FROM (SELECT $1::bigint[] AS a) AS given, generate_subscripts(a, 1) AS i),"
    "allowed AS (UPDATE delayq_shard s SET head = asked.number, floor = greatest(s.floor, "
    "asked.floor)"
    "  FROM asked"
    "  WHERE s.shard = asked.shard AND s.epoch = asked.epoch"
    "    AND s.head IN (asked.number - 1, asked.number) RETURNING asked.*),"
    "added AS (INSERT INTO delayq_log SELECT shard, segment, number, stamp,"
    "  substr($2::bytea, start::int, size::int) FROM allowed"
    "  ON CONFLICT (shard, segment, number)"
    "  DO UPDATE SET stamp = excluded.stamp, batch = excluded.batch)"
    "SELECT shard FROM allowed";

static struct log_place place_of(const struct append *append)
{
    return (struct log_place){append->task->segment,
                              (int64_t)batch_header_at(append->task->data).number, append->stamp};
}

static void add_row(struct writer *writer, const struct append *append)
{
    const struct storage_task *task = append->task;
    batch_seal(task->data, task->file->salt, task->offset);
    buffer_printf(&writer->rows, "%s{%u,%lld,%lld,%u,%lld,%u,%zu,%zu}",
                  buffer_size(&writer->rows) ? "," : "{", append->shard, (long long)append->epoch,
                  (long long)append->stamp, task->segment, (long long)place_of(append).number,
                  batch_header_at(task->data).floor, buffer_size(&writer->batches) + 1, task->size);
    bytes_add(&writer->batches, (struct text){task->data, task->size});
}

static PGresult *commit(struct writer *writer, struct error *err)
{
    buffer_take(&writer->rows, buffer_size(&writer->rows));
    buffer_take(&writer->batches, buffer_size(&writer->batches));
    for (unsigned at = 0; at < writer->in_flight->len; at++)
        add_row(writer, writer->in_flight->pdata[at]);
    bytes_add(&writer->rows, TEXT("}\0"));
    return database_ask(&writer->database, err, statement, STRING(buffer_text(&writer->rows).data),
                        BYTES(buffer_text(&writer->batches)));
}

static int copy_to_cache(const PGresult *allowed, const struct append *append)
{
    const struct storage_task *task = append->task;
    for (int row = 0; row < PQntuples(allowed); row++)
        if (result_number(allowed, row, 0) == append->shard)
            return cache_write(append->cache, task->file, place_of(append),
                               (struct text){task->data, task->size});
    return ESTALE;
}

/* False when the writer stops. */
static bool take_batches(struct writer *writer)
{
    g_mutex_lock(&writer->lock);
    while (list_is_empty(&writer->waiting) && !writer->is_stopping)
        g_cond_wait(&writer->has_work, &writer->lock);
    g_ptr_array_set_size(writer->in_flight, 0);
    size_t size = 0;
    for (struct list *node; size < COMMIT_BYTES_ENOUGH && (node = list_pop(&writer->waiting));) {
        struct append *append = OWNER(node, struct append, in_writer);
        append->is_in_flight = true;
        size += append->task->size;
        g_ptr_array_add(writer->in_flight, append);
    }
    g_mutex_unlock(&writer->lock);
    return size != 0;
}

static void complete(struct writer *writer, const PGresult *allowed)
{
    for (unsigned at = 0; at < writer->in_flight->len; at++) {
        struct append *append = writer->in_flight->pdata[at];
        append->task->error = allowed ? copy_to_cache(allowed, append) : ETIMEDOUT;
    }
    int64_t now_us = machine_read_clocks().uptime_us;
    g_mutex_lock(&writer->lock);
    for (unsigned at = 0; at < writer->in_flight->len; at++) {
        struct append *append = writer->in_flight->pdata[at];
        append->is_in_flight = false;
        append->task->took_us = now_us - append->started_us;
        if (!allowed && append->task->took_us < writer->database.target->timeout_us)
            list_append(&writer->waiting, &append->in_writer);
        else
            append->finish(append);
    }
    g_cond_broadcast(&writer->has_completed);
    g_mutex_unlock(&writer->lock);
    eventfd_write(writer->notify_fd, 1);
}

static void *write_batches(void *context)
{
    struct writer *writer = context;
    for (bool has_failed = false; take_batches(writer);) {
        struct error err;
        g_autoptr(PGresult) allowed = commit(writer, &err);
        complete(writer, allowed);
        if (!allowed && has_failed)
            g_usleep(RETRY_US);
        else if (!allowed)
            log_write(LOG_LEVEL_WARNING, "cannot write to the database: %s", err.message);
        has_failed = !allowed;
    }
    return NULL;
}

struct writer *writer_create(struct database_target *database, int notify_fd)
{
    struct writer *writer = g_new0(struct writer, 1);
    database_init(&writer->database, database);
    writer->notify_fd = notify_fd;
    writer->in_flight = g_ptr_array_new();
    g_mutex_init(&writer->lock);
    g_cond_init(&writer->has_work);
    g_cond_init(&writer->has_completed);
    writer->thread = g_thread_new("writer", write_batches, writer);
    return writer;
}

void writer_destroy(struct writer *writer)
{
    g_mutex_lock(&writer->lock);
    writer->is_stopping = true;
    g_mutex_unlock(&writer->lock);
    g_cond_signal(&writer->has_work);
    g_thread_join(writer->thread);
    database_deinit(&writer->database);
    g_ptr_array_unref(writer->in_flight);
    buffer_deinit(&writer->rows);
    buffer_deinit(&writer->batches);
    g_cond_clear(&writer->has_work);
    g_cond_clear(&writer->has_completed);
    g_mutex_clear(&writer->lock);
    g_free(writer);
}

void writer_add(struct writer *writer, struct append *append)
{
    append->started_us = machine_read_clocks().uptime_us;
    g_mutex_lock(&writer->lock);
    list_append(&writer->waiting, &append->in_writer);
    g_mutex_unlock(&writer->lock);
    writer->has_additions = true;
}

void writer_flush(struct writer *writer)
{
    if (writer->has_additions)
        g_cond_signal(&writer->has_work);
    writer->has_additions = false;
}

void writer_withdraw(struct writer *writer, struct append *append)
{
    g_mutex_lock(&writer->lock);
    while (append->is_in_flight)
        g_cond_wait(&writer->has_completed, &writer->lock);
    list_remove(&append->in_writer);
    g_mutex_unlock(&writer->lock);
}
