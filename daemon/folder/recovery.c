/* Takes a data folder into use at the start. */

#include "daemon/folder/history_files.h"
#include "daemon/folder/reader.h"
#include "daemon/folder/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

enum { NEW_PARENTS_MAX = 8 };

/* The folder may be new, and those above it too: their names must be on disk as well. One that
 * cannot be opened or synced is not one that we made. */
void folder_sync_parents(const struct folder *folder)
{
    char path[3 * NEW_PARENTS_MAX + 1] = "";
    for (char *end = path; end < path + sizeof path - 1;) {
        end = stpcpy(end, "../");
        int parent = openat(folder->fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (parent < 0)
            return;
        fsync(parent);
        close(parent);
    }
}

static bool start_afresh(struct folder *folder, struct error *err)
{
    randombytes_buf(folder->digest_key, sizeof folder->digest_key);
    struct segment_file *file = NULL;
    int error = segment_prepare(folder, 1, &file);
    segment_close(file);
    if (!error)
        folder_sync_parents(folder);
    return !error || error_set(err, ERROR_IO, "cannot start a journal: %s", strerror(error));
}

/* The last batch may be only in the page cache, and even marked clean there by a failed sync. */
static bool secure_tail(const struct folder_reader *reader, uint32_t last, struct error *err)
{
    struct segment_file *file = reader->place.tail.file;
    /* A crash can have left it with a summary, which it is about to outgrow. */
    int error = summary_remove(reader->folder, file->number);
    if (!error)
        error = segment_allocate(file);
    /* The tail goes last, so that it shows whether all of this has been done. */
    for (uint32_t number = last;
         !error && file->version != FORMAT_VERSION && number >= file->number; number--)
        error = segment_upgrade(reader->folder, number);
    if (!error && reader->place.next_batch) {
        size_t size = reader->place.tail.end - reader->place.tail.start;
        error = segment_read(file, reader->place.tail.start, reader->room, size);
        if (!error)
            error =
                segment_write(reader->folder, file, reader->place.tail.start, reader->room, size);
    }
    if (!error && fsync(reader->folder->fd) != 0)
        error = errno;
    return !error || error_set(err, ERROR_IO, "cannot write " SEGMENT_NAME_FORMAT ": %s",
                               file->number, strerror(error));
}

bool folder_replay(struct folder *folder, const struct replay *replay, struct error *err)
{
    segment_remove_draft(folder);
    unlinkat(folder->fd, HISTORY_DRAFT_NAME, 0);
    struct segment_range range;
    if (!folder_find_range(folder, &range, err))
        return false;
    if (!range.first) {
        if (!start_afresh(folder, err))
            return false;
        range = (struct segment_range){1, 1};
    }
    summary_remove(folder, range.first - 1);
    struct folder_reader reader;
    bool is_whole = reader_init(&reader, folder, replay, O_RDWR, err) &&
                    reader_take_all(&reader, range, err) && secure_tail(&reader, range.last, err);
    reader_deinit(&reader);
    return is_whole;
}
