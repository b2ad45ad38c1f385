/* Copies a journal that a daemon may be writing, with no help from that daemon.
 *
 * Any run of segments is a true past state if it reaches back to its last batch's floor. Segments
 * go oldest first, so when one goes before it is copied, those before it are not needed either,
 * and the copy starts over from the new oldest. */

#include "daemon/offline/copy.h"
#include "daemon/offline/history.h"
#include "daemon/offline/tools.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { STARTS_MAX = 1000 };

struct backup {
    struct folder_reader reader;
    struct copy copy;
    struct segment_file *file; /* the one last taken */
    uint32_t goal;             /* it holds the last batch from before the backup began */
};

static void keep_file(void *context, uint32_t number, struct segment_file *file)
{
    (void)number;
    struct backup *backup = context;
    segment_close(backup->file);
    backup->file = file;
}

static bool accept_batch(void *context, const char *batch, size_t offset, struct error *err)
{
    (void)context;
    (void)batch;
    (void)offset;
    (void)err;
    return true;
}

static bool is_there(const struct backup *backup, uint32_t number)
{
    return faccessat(backup->reader.folder->fd, segment_name(number).string, F_OK, 0) == 0;
}

/* Whether it is whole and holds no batch. If not, the daemon is done with the one before it. */
static bool is_spare(const struct backup *backup, uint32_t number)
{
    uint8_t key[DIGEST_KEY_BYTES];
    struct error err;
    struct segment_file *file = segment_open(backup->reader.folder, number, O_RDONLY, key, &err);
    struct text bytes = {0};
    bool is_empty = file && segment_load(file, backup->reader.room, &bytes) == 0;
    for (size_t at = SEGMENT_HEADER_BYTES; is_empty && at < bytes.size; at += BATCH_ALIGNMENT) {
        at = segment_find_batch(bytes, file->salt, at);
        is_empty = !batch_is_whole(bytes, file->salt, at);
    }
    segment_close(file);
    return is_empty;
}

/* A read of the segment that is being written can miss one batch and see the next. That looks like
 * damage, but never twice at one place. */
static bool take(struct backup *backup, uint32_t number, struct error *err)
{
    struct reading_place place = backup->reader.place;
    struct error before = {0};
    while (!reader_take(&backup->reader, number, err)) {
        if (strcmp(before.message, err->message) == 0)
            return false;
        before = *err;
        backup->reader.place = place;
    }
    return true;
}

enum run { RUN_WHOLE, RUN_OVERTAKEN, RUN_FAILED };

static enum run copy_run(struct backup *backup, struct error *err)
{
    struct folder_reader *reader = &backup->reader;
    struct segment_range range;
    if (!folder_find_range(reader->folder, &range, err))
        return RUN_FAILED;
    reader->place = (struct reading_place){0};
    for (uint32_t number = range.first;; number++) {
        bool is_sealed = number < backup->goal ||
                         (is_there(backup, number + 1) && !is_spare(backup, number + 1));
        bool is_whole = take(backup, number, err);
        /* A file loses its name before it is written over, so what was read is its own. */
        if (!is_there(backup, number)) {
            if (!folder_find_range(reader->folder, &range, err))
                return RUN_FAILED;
            if (range.first > number)
                return RUN_OVERTAKEN;
        }
        if (!is_whole || !copy_add_segment(&backup->copy, number, reader->whole, err))
            return RUN_FAILED;
        if (number >= backup->goal && reader_has_enough(reader, err))
            return RUN_WHOLE;
        if (!is_sealed)
            return RUN_FAILED;
    }
}

static bool copy_journal(struct backup *backup, struct error *err)
{
    struct segment_range range;
    if (!folder_find_range(backup->reader.folder, &range, err))
        return false;
    /* The daemon removes spare segments that it no longer needs. */
    for (backup->goal = range.last;
         backup->goal > range.first &&
         (is_spare(backup, backup->goal) || !is_there(backup, backup->goal));)
        backup->goal--;

    for (int starts = 0; starts < STARTS_MAX; starts++) {
        copy_drop_segments(&backup->copy);
        enum run run = copy_run(backup, err);
        if (run != RUN_OVERTAKEN)
            return run == RUN_WHOLE || error_add_remedy(err, backup->reader.folder);
    }
    return error_set(err, ERROR_UNAVAILABLE,
                     "the daemon writes faster than this copy can; copy to a faster disk");
}

static bool finish(struct backup *backup, struct error *err)
{
    const struct folder_reader *reader = &backup->reader;
    struct copy *copy = &backup->copy;
    memcpy(copy->folder.digest_key, reader->folder->digest_key, DIGEST_KEY_BYTES);
    /* A journal with no batch yet gets its first one in its first segment. */
    if (reader->place.next_batch) {
        copy->floor = reader->place.floor;
        copy->next_batch = reader->place.next_batch;
    } else {
        copy_drop_segments(copy);
    }
    if (!copy_finish(copy, reader->folder, err))
        return false;
    printf("The backup is whole and on disk: segments %u to %u.\n", copy->range.first,
           copy->range.last);
    return true;
}

bool back_up_folder(struct folder *source, const char *path, struct error *err)
{
    struct backup backup = {0};
    struct replay replay = {&backup, keep_file, .batch = accept_batch};
    bool is_whole = copy_init(&backup.copy, path, err) &&
                    reader_init(&backup.reader, source, &replay, O_RDONLY, err) &&
                    copy_journal(&backup, err) &&
                    back_up_history(&backup.reader, &backup.copy, err) && finish(&backup, err);
    segment_close(backup.file);
    reader_deinit(&backup.reader);
    copy_deinit(&backup.copy);
    return is_whole;
}
