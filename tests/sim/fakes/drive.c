#include "tests/sim/fakes/drive.h"

#include "daemon/folder/history_files.h"
#include "daemon/folder/segment.h"
#include "tests/sim/fakes/kernel.h"

enum { TASKS_MAX = 256 };

struct tasks {
    struct storage_task *tasks[TASKS_MAX];
    long count;
};

static struct {
    struct storage storage;
    struct folder folder;
    struct folder_history history;
    struct tasks started, performed;
    struct storage_task *reported;
    const struct replay *replay;
    uint64_t synced_batch, replayed_batch;
} drive;

static void add(struct tasks *tasks, struct storage_task *task)
{
    insist(tasks->count < TASKS_MAX, "over %d disk tasks at once", TASKS_MAX);
    tasks->tasks[tasks->count++] = task;
}

static struct storage_task *take_any(struct tasks *tasks)
{
    if (!tasks->count)
        return NULL;
    long at = roll(tasks->count);
    struct storage_task *task = tasks->tasks[at];
    tasks->tasks[at] = tasks->tasks[--tasks->count];
    return task;
}

bool drive_perform_one(void)
{
    static const char *const kinds[] = {
        [TASK_WRITE] = "write",         [TASK_PREPARE] = "prepare",
        [TASK_REMOVE] = "remove",       [TASK_READ] = "read",
        [TASK_SCAN] = "scan",           [TASK_READAHEAD] = "readahead",
        [TASK_CALL] = "call",           [TASK_REMOVE_SPARE] = "remove spare",
        [TASK_SUMMARIZE] = "summarize",
    };
    struct storage_task *task = take_any(&drive.started);
    if (!task)
        return false;
    world_totals.segments_dropped +=
        task->file && (task->kind == TASK_PREPARE || task->kind == TASK_REMOVE);
    fake_kernel.is_in_daemon = true;
    folder_perform(&drive.folder, task);
    fake_kernel.is_in_daemon = false;
    if (task->kind == TASK_WRITE && !task->error)
        drive.synced_batch = batch_header_at(task->data).number;
    trace("disk: %s segment %u, %zu bytes at %zu: %s; synced up to batch %llu", kinds[task->kind],
          task->segment, task->size, task->offset, task->error ? strerror(task->error) : "done",
          (unsigned long long)drive.synced_batch);
    add(&drive.performed, task);
    return true;
}

bool drive_report_one(void)
{
    struct storage_task *task = take_any(&drive.performed);
    if (!task)
        return false;
    task->next = drive.reported;
    drive.reported = task;
    return true;
}

uint64_t drive_synced_batch(void)
{
    return drive.synced_batch;
}

void drive_forget(void)
{
    drive.synced_batch = 0;
}

static bool show_batch(void *context, const char *batch, size_t offset, struct error *err)
{
    drive.replayed_batch = batch_header_at(batch).number;
    return drive.replay->batch(context, batch, offset, err);
}

static bool show_abridged(void *context, const char *batch, size_t offset, struct error *err)
{
    world_totals.batches_abridged++;
    drive.replayed_batch = batch_header_at(batch).number;
    return drive.replay->abridged_batch(context, batch, offset, err);
}

static bool replay(struct storage *storage, const struct replay *visitor, struct error *err)
{
    (void)storage;
    struct replay watched = *visitor;
    watched.batch = show_batch;
    watched.abridged_batch = show_abridged;
    drive.replay = visitor;
    drive.replayed_batch = 0;
    if (!folder_replay(&drive.folder, &watched, err))
        return false;
    insist(drive.replayed_batch >= drive.synced_batch,
           "promise 1: batch %llu was synced, but the journal ends with batch %llu",
           (unsigned long long)drive.synced_batch, (unsigned long long)drive.replayed_batch);
    drive.synced_batch = drive.replayed_batch;
    return true;
}

static void start(struct storage *storage, struct storage_task *task)
{
    (void)storage;
    add(&drive.started, task);
}

static struct storage_task *finished(struct storage *storage)
{
    (void)storage;
    struct storage_task *tasks = drive.reported;
    drive.reported = NULL;
    return tasks;
}

static void halt(struct storage *storage)
{
    (void)storage;
    drive.started.count = drive.performed.count = 0;
    drive.reported = NULL;
}

static void close_file(struct storage *storage, struct segment_file *file)
{
    (void)storage;
    segment_close(file);
}

struct storage *drive_open(void)
{
    drive.folder = (struct folder){
        .path = "data", .fd = FOLDER_FD, .segment_bytes = world.weather.segment_bytes};
    drive.storage = (struct storage){
        .segment_bytes = world.weather.segment_bytes,
        .bytes_max = world.weather.disk_bytes_max,
        .digest_key = drive.folder.digest_key,
        .keeps_summaries = true,
        .replay = replay,
        .start = start,
        .finished = finished,
        .read_now = folder_read_now,
        .read = segment_read,
        .will_read = segment_will_need,
        .halt = halt,
        .close = close_file,
    };
    return &drive.storage;
}

struct history_files *drive_history_files(void)
{
    drive.history = folder_history_of(&drive.folder);
    return &drive.history.files;
}
