/* Reads a data folder at the start. A batch is written only once the one before it is durable, so
 * a broken batch with nothing after it is a torn write that nobody was told of, and any other is
 * damage. */

#include "daemon/folder/segment.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

enum { NEW_PARENTS_MAX = 8 };

struct recovery {
    struct folder *folder;
    const struct replay *replay;
    struct refusal *refusal;
    char *bytes;         /* of the segment at hand */
    uint64_t next_batch; /* 0 before the first */
    /* Where the whole batches end, and where the last one starts. */
    struct segment_file *tail;
    size_t tail_offset, last_batch_offset;
};

static bool find_segments(const struct folder *folder, uint32_t *first, uint32_t *last,
                          struct refusal *refusal)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder->fd, ".", &entries, NULL, NULL);
    if (count < 0)
        return refuse(refusal, ERROR_IO, "%s", strerror(errno));
    *first = *last = 0;
    while (count--) {
        uint32_t number = segment_number(entries[count]->d_name);
        free(entries[count]);
        if (number && (!*first || number < *first))
            *first = number;
        if (number > *last)
            *last = number;
    }
    free(entries);
    return true;
}

/* The folder may be new, and those above it too: their names must be on disk as well. One that
 * cannot be opened or synced is not one that we made. */
static void sync_parents(const struct folder *folder)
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

static bool start_afresh(struct folder *folder, struct refusal *refusal)
{
    randombytes_buf(folder->digest_key, sizeof folder->digest_key);
    struct segment_file *file = NULL;
    int error = segment_prepare(folder, 1, &file);
    segment_close(file);
    if (!error)
        sync_parents(folder);
    return !error || refuse(refusal, ERROR_IO, "cannot start a journal: %s", strerror(error));
}

/* Read all that has ever been written to the file. */
static bool load(struct recovery *recovery, struct segment_file *file, struct text *bytes)
{
    off_t end = 0;
    for (off_t data = 0; data >= 0; data = lseek(file->fd, end, SEEK_DATA)) {
        end = lseek(file->fd, data, SEEK_HOLE);
        if (end < 0)
            return refuse_unreadable(recovery->refusal, file->number, 0, errno);
    }
    file->written = end < SEGMENT_BYTES_MAX ? (size_t)end : SEGMENT_BYTES_MAX;
    *bytes = (struct text){recovery->bytes, file->written};
    int error = segment_read(file, 0, recovery->bytes, bytes->size);
    return !error || refuse_unreadable(recovery->refusal, file->number, 0, error);
}

static bool refuse_damage(const struct recovery *recovery)
{
    return refuse_unreadable(recovery->refusal, recovery->tail->number, recovery->tail_offset,
                             EBADMSG);
}

static bool replay_segment(struct recovery *recovery, struct segment_file *file)
{
    struct text bytes = {0};
    if (!load(recovery, file, &bytes))
        return false;
    if (!recovery->tail) {
        recovery->tail = file;
        recovery->tail_offset = SEGMENT_HEADER_BYTES;
    }

    size_t offset = SEGMENT_HEADER_BYTES;
    while (batch_is_whole(bytes, file->salt, offset)) {
        struct batch_header header = batch_header_at(bytes.data + offset);
        if (recovery->next_batch ? header.number != recovery->next_batch : recovery->tail != file)
            return refuse_damage(recovery);
        if (!recovery->replay->batch(recovery->replay->context, bytes.data + offset, offset,
                                     recovery->refusal))
            return false;
        recovery->next_batch = header.number + 1;
        recovery->tail = file;
        recovery->last_batch_offset = offset;
        recovery->tail_offset = offset += batch_span(header.size);
    }

    for (size_t at = offset + BATCH_ALIGNMENT; at < bytes.size; at += BATCH_ALIGNMENT)
        if (batch_starts_at(bytes, file->salt, at))
            return refuse_unreadable(recovery->refusal, file->number, offset, EBADMSG);
    return true;
}

/* The last batch may be only in the page cache, and even marked clean there by a failed sync. */
static bool secure_tail(const struct recovery *recovery)
{
    struct segment_file *file = recovery->tail;
    int error = posix_fallocate(file->fd, 0, (off_t)recovery->folder->segment_bytes);
    if (!error && recovery->next_batch) {
        size_t size = recovery->tail_offset - recovery->last_batch_offset;
        error = segment_read(file, recovery->last_batch_offset, recovery->bytes, size);
        if (!error)
            error = segment_write(recovery->folder, file, recovery->last_batch_offset,
                                  recovery->bytes, size);
    }
    if (!error && fsync(recovery->folder->fd) != 0)
        error = errno;
    return !error || refuse(recovery->refusal, ERROR_IO, "cannot write " SEGMENT_NAME_FORMAT ": %s",
                            file->number, strerror(error));
}

static bool replay_segments(struct recovery *recovery, uint32_t first, uint32_t last)
{
    struct folder *folder = recovery->folder;
    for (uint32_t number = first; number <= last; number++) {
        uint8_t key[DIGEST_KEY_BYTES];
        struct segment_file *file = segment_open(folder, number, O_RDWR, key, recovery->refusal);
        if (!file)
            return false;
        if (number == first)
            memcpy(folder->digest_key, key, sizeof key);
        recovery->replay->segment(recovery->replay->context, number, file);
        if (memcmp(folder->digest_key, key, sizeof key) != 0)
            return refuse(recovery->refusal, ERROR_IO,
                          SEGMENT_NAME_FORMAT " and " SEGMENT_NAME_FORMAT
                                              " come from different data folders",
                          first, number);
        if (!replay_segment(recovery, file))
            return false;
    }
    return recovery->tail && secure_tail(recovery);
}

bool folder_replay(struct folder *folder, const struct replay *replay, struct refusal *refusal)
{
    segment_remove_draft(folder);
    uint32_t first = 0;
    uint32_t last = 0;
    if (!find_segments(folder, &first, &last, refusal))
        return false;
    if (!first) {
        if (!start_afresh(folder, refusal))
            return false;
        first = last = 1;
    }
    struct recovery recovery = {
        .folder = folder, .replay = replay, .refusal = refusal, .bytes = malloc(SEGMENT_BYTES_MAX)};
    bool whole = recovery.bytes ? replay_segments(&recovery, first, last)
                                : refuse(refusal, ERROR_FULL, "out of memory");
    free(recovery.bytes);
    return whole;
}
