#include "daemon/folder/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

static struct segment_name name_of(uint32_t number)
{
    struct segment_name name;
    snprintf(name.string, sizeof name.string, "%010u.summary", number);
    return name;
}

static int open_summary(const struct folder *folder, uint32_t number, int flags)
{
    return openat(folder->fd, name_of(number).string, flags | O_CLOEXEC, 0600);
}

/* The salt ties it to this use of this segment. */
static uint64_t checksum(const struct segment_file *file, const char *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes + SUMMARY_HEADER_BYTES, size - SUMMARY_HEADER_BYTES,
                                file->salt);
}

int summary_remove(struct folder *folder, uint32_t number)
{
    return unlinkat(folder->fd, name_of(number).string, 0) == 0 || errno == ENOENT ? 0 : errno;
}

void summary_store(struct segment_file *file, char *bytes, size_t size)
{
    uint64_t sum = checksum(file, bytes, size);
    memcpy(bytes, &sum, sizeof sum);
    int fd = open_summary(file->folder, file->number, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0)
        return;
    if (posix_fallocate(fd, 0, (off_t)size) != 0 || pwrite(fd, bytes, size, 0) != (ssize_t)size)
        summary_remove(file->folder, file->number);
    close(fd);
}

struct text summary_take_batch(struct text *batches)
{
    size_t size = batches->size < sizeof(struct batch_header)
                      ? SEGMENT_BYTES_MAX
                      : MIN(batch_header_at(batches->data).abridged_size, SEGMENT_BYTES_MAX);
    struct text batch = {batches->data, batch_span(size) <= batches->size ? batch_span(size) : 0};
    *batches = text_after(*batches, batch.size);
    return batch;
}

/* An earlier copy of the segment, put back from a snapshot, has the same salt and fewer batches. */
static bool ends_as_segment(struct segment_file *file, struct text batches)
{
    struct batch_header last = {0}, found;
    size_t start = 0, end = SEGMENT_HEADER_BYTES;
    for (struct text batch; (batch = summary_take_batch(&batches)).size;) {
        last = batch_header_at(batch.data);
        start = end;
        end += batch_span(last.size);
    }
    return !batches.size && segment_measure(file) == 0 && end <= file->written &&
           segment_read(file, start, (char *)&found, sizeof found) == 0 &&
           batch_starts_at(BYTES_OF(found), file->salt + start, 0) && found.number == last.number &&
           found.size == last.size;
}

struct text summary_load(struct segment_file *file, char *room)
{
    int fd = open_summary(file->folder, file->number, O_RDONLY);
    if (fd < 0)
        return TEXT("");
    ssize_t size = pread(fd, room, file->folder->segment_bytes, 0);
    close(fd);
    uint64_t sum = size > SUMMARY_HEADER_BYTES ? checksum(file, room, (size_t)size) : 0;
    struct text batches = {room + SUMMARY_HEADER_BYTES, (size_t)size - SUMMARY_HEADER_BYTES};
    if (sum && memcmp(room, &sum, sizeof sum) == 0 && ends_as_segment(file, batches))
        return batches;
    summary_remove(file->folder, file->number);
    return TEXT("");
}

bool summary_read_ahead(struct folder *folder, uint32_t number)
{
    int fd = open_summary(folder, number, O_RDONLY);
    if (fd < 0)
        return false;
    posix_fadvise(fd, 0, 0, POSIX_FADV_WILLNEED);
    close(fd);
    return true;
}
