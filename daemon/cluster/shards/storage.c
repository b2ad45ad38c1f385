/* A replica as its engine's storage: writes go to the writer, and the rest to its own thread. */

#include "daemon/cluster/shards/internal.h"

#include <errno.h>
#include <sys/eventfd.h>

static struct replica *replica_of(struct storage *storage)
{
    return OWNER(storage, struct replica, storage);
}

static void finish_append(struct append *append)
{
    finished_tasks_add(&OWNER(append, struct replica, append)->finished, append->task);
}

static void run_call(void *item, G_GNUC_UNUSED void *context)
{
    struct replica *replica = item;
    g_mutex_lock(&replica->lock);
    struct storage_task *task = g_queue_peek_head(&replica->calls);
    g_mutex_unlock(&replica->lock);
    /* An engine that has been handed back needs no answer. */
    if (atomic_load(&replica->offered))
        task->call(task);
    g_mutex_lock(&replica->lock);
    g_queue_pop_head(&replica->calls);
    finished_tasks_add(&replica->finished, task);
    eventfd_write(replica->setup.notify_fd, 1);
    g_cond_signal(&replica->changed);
    g_mutex_unlock(&replica->lock);
}

GThreadPool *replica_calls_create(void)
{
    return g_thread_pool_new(run_call, NULL, 1, true, NULL);
}

static void start(struct storage *storage, struct storage_task *task)
{
    struct replica *replica = replica_of(storage);
    if (task->kind == TASK_WRITE) {
        replica->append.task = task;
        writer_add(replica->setup.writer, &replica->append);
        return;
    }
    if (task->kind == TASK_CALL) {
        g_mutex_lock(&replica->lock);
        g_queue_push_tail(&replica->calls, task);
        g_mutex_unlock(&replica->lock);
        g_thread_pool_push(replica->setup.calls, replica, NULL);
        return;
    }
    g_mutex_lock(&replica->lock);
    g_queue_push_tail(&replica->tasks, task);
    g_mutex_unlock(&replica->lock);
    g_cond_signal(&replica->changed);
}

void storage_perform(struct replica *replica, struct storage_task *task)
{
    if (task->kind == TASK_READ || task->kind == TASK_SCAN || task->kind == TASK_READAHEAD) {
        folder_perform(NULL, task);
    } else {
        if (task->kind == TASK_REMOVE_SPARE)
            cache_drop_last(&replica->cache);
        else if (task->file)
            cache_trim(&replica->cache, task->file->number + 1);
        task->file = NULL;
        if (task->kind == TASK_PREPARE &&
            cache_add_segment(&replica->cache, task->segment, &task->file) != 0)
            task->error = ENOSPC;
    }
    finished_tasks_add(&replica->finished, task);
    eventfd_write(replica->setup.notify_fd, 1);
}

static struct storage_task *finished(struct storage *storage)
{
    return finished_tasks_take(&replica_of(storage)->finished);
}

/* Engines are destroyed on the replica's thread, so only a write or calls can be under way. */
static void halt(struct storage *storage)
{
    struct replica *replica = replica_of(storage);
    writer_withdraw(replica->setup.writer, &replica->append);
    g_mutex_lock(&replica->lock);
    while (!g_queue_is_empty(&replica->calls))
        g_cond_wait(&replica->changed, &replica->lock);
    g_mutex_unlock(&replica->lock);
    g_queue_clear(&replica->tasks);
    atomic_store(&replica->finished, NULL);
}

/* The cache outlives the engine. */
static void keep_open(struct storage *storage, struct segment_file *file)
{
    (void)storage;
    (void)file;
}

void storage_init(struct replica *replica)
{
    replica->append = (struct append){
        .shard = replica->log.shard, .cache = &replica->cache, .finish = finish_append};
    replica->storage = (struct storage){
        .segment_bytes = SEGMENT_BYTES_MAX,
        .bytes_max = replica->setup.bytes_max,
        .digest_key = replica->setup.config->digest_key,
        .start = start,
        .finished = finished,
        .read_now = folder_read_now,
        .read = segment_read,
        .will_read = segment_will_need,
        .halt = halt,
        .close = keep_open,
    };
}
