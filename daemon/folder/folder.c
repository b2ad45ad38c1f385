#include "daemon/folder/folder.h"

#include "daemon/folder/segment.h"
#include "daemon/folder/summary.h"
#include "daemon/machine/slices.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <unistd.h>

bool folder_open(struct folder *folder, const char *path, size_t segment_bytes, struct error *err)
{
    *folder =
        (struct folder){.path = path, .fd = -1, .lock_fd = -1, .segment_bytes = segment_bytes};
    if (g_mkdir_with_parents(path, 0700) == 0)
        folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd >= 0)
        folder->lock_fd = openat(folder->fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (folder->lock_fd >= 0 && flock(folder->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        error_set(
            err, ERROR_IO,
            "it is locked, in use by another delayqd; stop that one, or give this one its own "
            "--data");
    else
        error_set(err, ERROR_IO, "%s", strerror(errno));
    folder_close(folder);
    return false;
}

void folder_close(struct folder *folder)
{
    if (folder->lock_fd >= 0)
        close(folder->lock_fd);
    if (folder->fd >= 0)
        close(folder->fd);
    folder->fd = folder->lock_fd = -1;
}

static int scan(struct storage_task *task)
{
    task->offset = SEGMENT_HEADER_BYTES;
    int error = segment_read(task->file, 0, task->data, task->size);
    if (error)
        return error;
    task->offset = batches_whole_end((struct text){task->data, task->size}, task->file->salt);
    return task->offset < task->size ? EBADMSG : 0;
}

static void read_ahead(const struct storage_task *task)
{
    for (const struct storage_span *span = task->spans; span < task->spans + task->size; span++) {
        segment_will_need(span->file, span->offset, span->size);
        machine_end_spent_slice();
    }
}

static int change_segments(struct folder *folder, struct storage_task *task)
{
    struct segment_file *old = task->file;
    task->file = NULL;
    if (old && summary_remove(folder, old->number) != 0) {
        segment_close(old);
        return EIO;
    }
    if (task->kind != TASK_PREPARE)
        return segment_remove(folder, old);
    task->file = old;
    return segment_prepare(folder, task->segment, &task->file);
}

void folder_perform(struct folder *folder, struct storage_task *task)
{
    switch (task->kind) {
    case TASK_WRITE:
        batch_seal(task->data, task->file->salt, task->offset);
        task->error = segment_write(folder, task->file, task->offset, task->data, task->size);
        break;
    case TASK_PREPARE:
    case TASK_REMOVE:
    case TASK_REMOVE_SPARE:
        task->error = change_segments(folder, task);
        break;
    case TASK_SUMMARIZE:
        summary_store(task->file, task->data, task->size);
        break;
    case TASK_READ:
        task->error = segment_read(task->file, task->offset, task->data, task->size);
        break;
    case TASK_READAHEAD:
        read_ahead(task);
        break;
    case TASK_CALL:
        task->call(task);
        break;
    case TASK_SCAN:
        task->error = scan(task);
        break;
    }
}

bool folder_read_now(struct storage *storage, struct segment_file *file, size_t offset, char *data,
                     size_t size)
{
    (void)storage;
    struct iovec part = {data, size};
    mapper_count_read(segment_mapper(file), file->number, size);
    if (!file_try_pin(&file->file))
        return false;
    ssize_t count = preadv2(file->file.fd, &part, 1, file->base + (off_t)offset, RWF_NOWAIT);
    file_unpin(&file->file);
    return count == (ssize_t)size;
}
