#include "daemon/folder/local.h"

#include "daemon/folder/segment.h"
#include "daemon/machine/machine.h"

#include <errno.h>

/* Behind a larger batch more commands are likely to be on their way, and can overlap its sync. */
enum { KEPT_WRITE_BYTES_MAX = 16 * 1024 };
enum { AVERAGED_WRITES = 16 };

static struct local_storage *local_of(struct storage *storage)
{
    return (struct local_storage *)storage;
}

static bool replay(struct storage *storage, const struct replay *visitor, struct error *err)
{
    return folder_replay(local_of(storage)->folder, visitor, err);
}

static void perform(void *folder, struct storage_task *task)
{
    folder_perform(folder, task);
}

static void start(struct storage *storage, struct storage_task *task)
{
    struct local_storage *local = local_of(storage);
    if (local->keeps_writes && task->kind == TASK_WRITE && task->size <= KEPT_WRITE_BYTES_MAX)
        local->kept = task;
    else
        workers_start(local->workers, task);
}

static struct storage_task *finished(struct storage *storage)
{
    struct local_storage *local = local_of(storage);
    struct storage_task *tasks = workers_finished(local->workers);
    for (const struct storage_task *task = tasks; task; task = task->next)
        if (task->kind == TASK_WRITE && task->size <= KEPT_WRITE_BYTES_MAX)
            local->write_us += (task->took_us - local->write_us) / AVERAGED_WRITES;
    return tasks;
}

static bool read_mapped(struct storage *storage, struct storage_span span, char *data)
{
    return mapper_read(local_of(storage)->folder->mapper, span.file->number, span.offset, data,
                       span.size);
}

static void prefetch_mapped(struct storage *storage, struct storage_span span)
{
    mapper_prefetch(local_of(storage)->folder->mapper, span.file->number, span.offset, span.size);
}

static void halt(struct storage *storage)
{
    struct local_storage *local = local_of(storage);
    if (local->workers)
        workers_destroy(local->workers);
    local->workers = NULL;
    mapper_destroy(local->folder->mapper);
    local->folder->mapper = NULL;
}

static void close_file(struct storage *storage, struct segment_file *file)
{
    (void)storage;
    segment_close(file);
}

bool local_storage_init(struct local_storage *local, struct folder *folder, uint64_t bytes_max,
                        struct error *err)
{
    local->storage = (struct storage){
        .segment_bytes = folder->segment_bytes,
        .bytes_max = bytes_max,
        .digest_key = folder->digest_key,
        .keeps_summaries = true,
        .replay = replay,
        .start = start,
        .finished = finished,
        .read_now = folder_read_now,
        .read = segment_read,
        .will_read = segment_will_need,
        .read_mapped = read_mapped,
        .prefetch_mapped = prefetch_mapped,
        .halt = halt,
        .close = close_file,
    };
    local->folder = folder;
    /* Mappings could take the address space that jobs need. */
    bool maps = !machine_limits_address_space();
    folder->mapper = maps ? mapper_create(folder->fd, folder->segment_bytes) : NULL;
    if (folder->mapper || !maps)
        local->workers = workers_create(perform, folder);
    return local->workers || error_set(err, ERROR_IO, "cannot start threads: %s", strerror(errno));
}

void local_storage_deinit(struct local_storage *local)
{
    halt(&local->storage);
}
