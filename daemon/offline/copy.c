#include "daemon/offline/copy.h"

#include "daemon/folder/history_files.h"
#include "daemon/journal/record.h"
#include "daemon/webhook/secret_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* So many may wait for the disk: enough to outrun compaction, too few to crowd its cache. */
    UNSYNCED_SEGMENTS_MAX = 32,
    BATCH_BYTES_ENOUGH = 1024 * 1024,
};

bool copy_succeeded(const struct copy *copy, int error, struct error *err)
{
    return !error || error_set(err, ERROR_UNAVAILABLE, "cannot write to %s: %s", copy->folder.path,
                               strerror(error));
}

/* Returns 0 or an errno. The writing to disk is only begun. */
static int write_file(const struct copy *copy, const char *name, struct text bytes, size_t size)
{
    int fd = openat(copy->folder.fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno;
    for (ssize_t count = 0; bytes.size && (count = write(fd, bytes.data, bytes.size)) > 0;)
        bytes = text_after(bytes, (size_t)count);
    int error = bytes.size || ftruncate(fd, (off_t)size) != 0 ? errno : 0;
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return close(fd) == 0 ? error : errno;
}

static int sync_file(const struct copy *copy, const char *name)
{
    int fd = openat(copy->folder.fd, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int error = fsync(fd) == 0 ? 0 : errno;
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    close(fd);
    return error;
}

static int sync_segments(struct copy *copy, uint32_t left_over)
{
    int error = 0;
    while (!error && copy->range.last - copy->synced > left_over)
        error = sync_file(copy, segment_name(++copy->synced).string);
    return error;
}

static bool holds_anything(const char *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    return entries && g_dir_read_name(entries);
}

bool copy_init(struct copy *copy, const char *path, struct error *err)
{
    *copy = (struct copy){.folder = {.path = path, .fd = -1, .lock_fd = -1},
                          .was_there = access(path, F_OK) == 0,
                          .floor = 1,
                          .next_batch = 1};
    if (holds_anything(path))
        return error_set(err, ERROR_UNAVAILABLE, "%s is not empty; name a new folder", path);
    struct error cause;
    if (!folder_open(&copy->folder, path, SEGMENT_BYTES_MAX, &cause))
        return error_set(err, ERROR_UNAVAILABLE, "cannot make %s: %s", path, cause.message);
    copy->is_ours = true;
    int error = write_file(copy, UNFINISHED_NAME, TEXT(""), 0);
    if (!error && (fchmod(copy->folder.fd, 0700) != 0 || fsync(copy->folder.fd) != 0))
        error = errno;
    return copy_succeeded(copy, error, err);
}

void copy_drop_segments(struct copy *copy)
{
    for (uint32_t number = copy->range.first; number && number <= copy->range.last; number++)
        unlinkat(copy->folder.fd, segment_name(number).string, 0);
    copy->range = (struct segment_range){0};
    copy->synced = 0;
}

static void drop_history(const struct copy *copy)
{
    struct folder_history history = folder_history_of(&copy->folder);
    struct buffer numbers = {0};
    history.files.list(&history.files, &numbers);
    for (uint32_t number; numbers_take(&numbers, &number);)
        history.files.remove(&history.files, number);
    buffer_deinit(&numbers);
}

void copy_deinit(struct copy *copy)
{
    segment_close(copy->head);
    buffer_deinit(&copy->batch);
    if (copy->is_ours && !copy->is_finished) {
        copy_drop_segments(copy);
        drop_history(copy);
        unlinkat(copy->folder.fd, DEFAULT_SECRET_NAME, 0);
        unlinkat(copy->folder.fd, "lock", 0);
        unlinkat(copy->folder.fd, UNFINISHED_NAME, 0);
        if (!copy->was_there)
            rmdir(copy->folder.path);
    }
    folder_close(&copy->folder);
}

static void count_segment(struct copy *copy, uint32_t number)
{
    if (!copy->range.first) {
        copy->range.first = number;
        copy->synced = number - 1;
    }
    copy->range.last = number;
}

bool copy_add_segment(struct copy *copy, uint32_t number, struct text bytes, struct error *err)
{
    count_segment(copy, number);
    int error = write_file(copy, segment_name(number).string, bytes, SEGMENT_BYTES_MAX);
    return copy_succeeded(copy, error ? error : sync_segments(copy, UNSYNCED_SEGMENTS_MAX), err);
}

static int start_segment(struct copy *copy)
{
    count_segment(copy, copy->range.last + 1);
    segment_close(copy->head);
    copy->head = NULL;
    copy->offset = SEGMENT_HEADER_BYTES;
    return segment_prepare(&copy->folder, copy->range.last, &copy->head);
}

static int write_batch(struct copy *copy)
{
    struct text records = buffer_text(&copy->batch);
    if (copy->batch.failed || !records.size)
        return copy->batch.failed ? ENOMEM : 0;
    size_t span = batch_span(records.size);
    int error = !copy->head || copy->offset + span > SEGMENT_BYTES_MAX ? start_segment(copy) : 0;
    if (error)
        return error;

    struct batch_header header = {
        .size = (uint32_t)records.size, .floor = copy->floor, .number = copy->next_batch++};
    g_autofree char *batch = g_malloc0(span);
    text_put(mempcpy(batch, &header, sizeof header), records);
    buffer_take(&copy->batch, records.size);
    struct storage_task task = {.kind = TASK_WRITE,
                                .file = copy->head,
                                .offset = copy->offset,
                                .size = span,
                                .data = batch};
    folder_perform(&copy->folder, &task);
    copy->offset += span;
    return task.error;
}

bool copy_add_records(struct copy *copy, struct text records, struct error *err)
{
    bool is_full = buffer_size(&copy->batch) + records.size > BATCH_BYTES_ENOUGH;
    int error = is_full ? write_batch(copy) : 0;
    buffer_add(&copy->batch, records);
    return copy_succeeded(copy, error, err);
}

/* The last segment holds only the end of a job that never was. Damage to the real last batch then
 * cannot pass for a torn write, and the digest key is in two headers at least. */
static int close_journal(struct copy *copy)
{
    int error = write_batch(copy);
    if (!error)
        error = sync_segments(copy, 0);
    segment_close(copy->head);
    copy->head = NULL;
    char record[RECORD_PLAIN_BYTES_MAX];
    size_t size = record_encode(&(struct record){.type = RECORD_END}, record);
    buffer_add(&copy->batch, (struct text){record, size});
    return error ? error : write_batch(copy);
}

static bool add_secret(struct copy *copy, const struct folder *source, struct error *err)
{
    g_autofree char *path = g_build_filename(source->path, DEFAULT_SECRET_NAME, NULL);
    g_autofree char *secret = NULL;
    g_autoptr(GError) failure = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &secret, &size, &failure))
        return failure->code == G_FILE_ERROR_NOENT ||
               error_set(err, ERROR_DENIED, "%s", failure->message);
    int error = write_file(copy, DEFAULT_SECRET_NAME, (struct text){secret, size}, size);
    return copy_succeeded(copy, error ? error : sync_file(copy, DEFAULT_SECRET_NAME), err);
}

bool copy_finish(struct copy *copy, const struct folder *source, struct error *err)
{
    if (!copy_succeeded(copy, close_journal(copy), err) || !add_secret(copy, source, err))
        return false;
    int fd = copy->folder.fd;
    folder_sync_parents(&copy->folder);
    copy->is_finished = fsync(fd) == 0 && unlinkat(fd, UNFINISHED_NAME, 0) == 0 && fsync(fd) == 0;
    return copy_succeeded(copy, copy->is_finished ? 0 : errno, err);
}
