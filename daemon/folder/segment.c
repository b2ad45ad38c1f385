#include "daemon/folder/segment.h"

#include "daemon/machine/slices.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#define MAGIC "delayqj\n"
#define DRAFT_NAME "draft.tmp"

enum {
    PAGE_BYTES = 4096,
    READ_AHEAD_BYTES = 128 * 1024,
    /* Reading or dropping a whole segment in one call would hold a core for a millisecond. */
    READ_PIECE_BYTES = 256 * 1024,
    DROPPED_PIECE_BYTES = 1024 * 1024,
    /* A sync takes twice as long where it must also record that blocks are now in use. So a small
     * write into new blocks takes this many zeros along, for the writes after it. */
    ZEROS_BYTES = 256 * 1024,
    SMALL_WRITE_BYTES_MAX = 32 * 1024,
};

/* The magic and the version stay where they are in every format. */
struct segment_header {
    char magic[8];
    uint32_t version;
    uint32_t number;
    uint64_t salt;
    uint8_t digest_key[DIGEST_KEY_BYTES];
    uint64_t unused[2];
    uint64_t checksum;
};
static_assert(sizeof(struct segment_header) == SEGMENT_HEADER_BYTES, "stored as it is in RAM");

static uint64_t header_checksum(const struct segment_header *header)
{
    return XXH3_64bits(header, offsetof(struct segment_header, checksum));
}

struct segment_name segment_name(uint32_t number)
{
    struct segment_name name;
    snprintf(name.string, sizeof name.string, SEGMENT_NAME_FORMAT, number);
    return name;
}

uint32_t segment_number(const char *name)
{
    uint32_t number = (uint32_t)strtoul(name, NULL, 10);
    return strcmp(name, segment_name(number).string) == 0 ? number : 0;
}

static bool is_known(uint32_t version)
{
    return version >= 1 && version <= FORMAT_VERSION;
}

static bool check_header(struct segment_header header, uint32_t number, struct error *err)
{
    if (memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        return refuse_unreadable(err, number, 0, EBADMSG);
    uint32_t claimed = header.version;
    /* If it is whole but for the version, then that is what was damaged. */
    for (header.version = 1; is_known(header.version); header.version++)
        if (header.checksum == header_checksum(&header))
            return header.version == claimed ||
                   error_set(err, ERROR_IO,
                             SEGMENT_NAME_FORMAT
                             " is damaged at offset %zu, where it claims format version %u",
                             number, offsetof(struct segment_header, version), claimed);
    if (is_known(claimed))
        return refuse_unreadable(err, number, 0, EBADMSG);
    return error_set(err, ERROR_UNKNOWN,
                     SEGMENT_NAME_FORMAT
                     " is in format version %u, and this release knows none after "
                     "%d; run the release that wrote it, or a later one",
                     number, claimed, FORMAT_VERSION);
}

static int pin_as(struct segment_file *file, bool is_urgent)
{
    if (file_try_pin(&file->file))
        return 0;
    return file_pin(&file->file, file->folder->fd, segment_name(file->number).string,
                    file->open_flags, is_urgent);
}

static int pin(struct segment_file *file)
{
    return pin_as(file, false);
}

/* Returns `error`. */
static int unpin(struct segment_file *file, int error)
{
    file_unpin(&file->file);
    return error;
}

/* It comes pinned. NULL, with errno set, on failure. */
static struct segment_file *open_file(struct folder *folder, const char *name, int flags)
{
    struct segment_file *file = malloc(sizeof *file);
    if (!file)
        return NULL;
    *file = (struct segment_file){
        .file = {&folder->files, .fd = -1}, .folder = folder, .open_flags = flags & O_ACCMODE};
    int error = file_pin(&file->file, folder->fd, name, flags, false);
    if (!error)
        return file;
    free(file);
    errno = error;
    return NULL;
}

static struct segment_file *open_labelled(struct folder *folder, uint32_t number, int flags,
                                          struct segment_label *label, struct error *err)
{
    struct segment_file *file = open_file(folder, segment_name(number).string, flags);
    struct segment_header header = {0};
    if (!file && errno == ENOENT) {
        error_set(err, ERROR_IO, SEGMENT_NAME_FORMAT " is missing", number);
    } else if (!file) {
        error_set(err, ERROR_DENIED, "cannot open " SEGMENT_NAME_FORMAT ": %s", number,
                  strerror(errno));
    } else if (pread(file->file.fd, &header, sizeof header, 0) < 0) {
        refuse_unreadable(err, number, 0, errno);
    } else if (check_header(header, number, err)) {
        *label = (struct segment_label){header.number, header.version, .salt = header.salt};
        memcpy(label->digest_key, header.digest_key, DIGEST_KEY_BYTES);
        file->number = number;
        file_unpin(&file->file);
        return file;
    }
    segment_close(file);
    return NULL;
}

bool segment_read_label(struct folder *folder, uint32_t number, struct segment_label *label,
                        struct error *err)
{
    struct segment_file *file = open_labelled(folder, number, O_RDONLY, label, err);
    bool is_whole = file != NULL;
    segment_close(file);
    return is_whole;
}

struct segment_file *segment_open(struct folder *folder, uint32_t number, int flags,
                                  uint8_t digest_key[DIGEST_KEY_BYTES], struct error *err)
{
    struct segment_label label;
    struct segment_file *file = open_labelled(folder, number, flags, &label, err);
    if (!file)
        return NULL;
    if (label.number != number) {
        error_set(err, ERROR_IO,
                  SEGMENT_NAME_FORMAT " was renamed; its name was " SEGMENT_NAME_FORMAT, number,
                  label.number);
        segment_close(file);
        return NULL;
    }
    file->version = label.version;
    file->salt = label.salt;
    memcpy(digest_key, label.digest_key, DIGEST_KEY_BYTES);
    return file;
}

void segment_close(struct segment_file *file)
{
    if (file)
        file_close(&file->file);
    free(file);
}

/* A header is within one sector, and so is written whole or not at all. */
static int write_header(struct segment_file *file, size_t size)
{
    struct segment_header header = {
        .version = FORMAT_VERSION, .number = file->number, .salt = file->salt};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    memcpy(header.digest_key, file->folder->digest_key, DIGEST_KEY_BYTES);
    header.checksum = header_checksum(&header);
    char page[PAGE_BYTES] = {0};
    memcpy(page, &header, sizeof header);
    errno = ENOSPC;
    int fd = file->file.fd;
    return pwrite(fd, page, size, 0) == (ssize_t)size && fsync(fd) == 0 ? 0 : errno;
}

int segment_upgrade(struct folder *folder, uint32_t number)
{
    uint8_t key[DIGEST_KEY_BYTES];
    struct error err;
    struct segment_file *file = segment_open(folder, number, O_RDWR, key, &err);
    int error = file ? pin(file) : EIO;
    if (!error && file->version != FORMAT_VERSION)
        error = write_header(file, SEGMENT_HEADER_BYTES);
    segment_close(file);
    return error;
}

int segment_measure(struct segment_file *file)
{
    int error = pin(file);
    if (error)
        return error;
    off_t end = 0;
    for (off_t data = 0; data >= 0; data = lseek(file->file.fd, end, SEEK_DATA)) {
        end = lseek(file->file.fd, data, SEEK_HOLE);
        if (end < 0)
            return unpin(file, errno);
    }
    file->written = MIN((size_t)end, SEGMENT_BYTES_MAX);
    return unpin(file, 0);
}

int segment_allocate(struct segment_file *file)
{
    int error = pin(file);
    return error
               ? error
               : unpin(file, posix_fallocate(file->file.fd, 0, (off_t)file->folder->segment_bytes));
}

void segment_will_need(struct segment_file *file, size_t offset, size_t size)
{
    if (mapper_prefetch(segment_mapper(file), file->number, offset, size) || pin(file) != 0)
        return;
    posix_fadvise(file->file.fd, file->base + (off_t)offset, (off_t)size, POSIX_FADV_WILLNEED);
    file_unpin(&file->file);
}

void segment_read_ahead(struct folder *folder, uint32_t number, size_t size)
{
    struct segment_file *file = open_file(folder, segment_name(number).string, O_RDONLY);
    /* In pieces, as the kernel cuts each request down to its read-ahead size. */
    for (size_t offset = 0; file && offset < size; offset += READ_AHEAD_BYTES)
        segment_will_need(file, offset, MIN(size, READ_AHEAD_BYTES));
    segment_close(file);
}

void segment_remove_draft(struct folder *folder)
{
    unlinkat(folder->fd, DRAFT_NAME, 0);
}

static int rename_durably(struct folder *folder, const char *from, const char *to)
{
    return renameat(folder->fd, from, folder->fd, to) == 0 && fsync(folder->fd) == 0 ? 0 : errno;
}

/* Give the draft its space and a new header, whose salt voids whatever it held. */
static int fill_draft(struct segment_file *file, uint32_t number)
{
    int error = segment_allocate(file);
    if (error)
        return error;
    file->number = number;
    randombytes_buf(&file->salt, sizeof file->salt);
    return write_header(file, PAGE_BYTES);
}

int segment_prepare(struct folder *folder, uint32_t number, struct segment_file **file)
{
    /* It has a segment's name only while its header is whole and agrees with that name. */
    int error = 0;
    bool changed_folder = *file != NULL;
    if (*file)
        error = pin_as(*file, true);
    else if (!(*file = open_file(folder, DRAFT_NAME, O_RDWR | O_CREAT | O_TRUNC)))
        return errno;
    if (!error && changed_folder)
        error = rename_durably(folder, segment_name((*file)->number).string, DRAFT_NAME);
    if (!error) {
        error = fill_draft(*file, number);
        changed_folder = !error;
    }
    if (!error)
        error = rename_durably(folder, DRAFT_NAME, segment_name(number).string);
    if (!error)
        return unpin(*file, 0);

    segment_close(*file);
    *file = NULL;
    segment_remove_draft(folder);
    return changed_folder && error_is_lack_of_room(error) ? EIO : error;
}

int segment_remove(struct folder *folder, struct segment_file *file)
{
    bool is_open = pin(file) == 0;
    for (size_t offset = 0; is_open && offset < folder->segment_bytes;
         offset += DROPPED_PIECE_BYTES) {
        posix_fadvise(file->file.fd, (off_t)offset, DROPPED_PIECE_BYTES, POSIX_FADV_DONTNEED);
        machine_end_spent_slice();
    }
    struct segment_name name = segment_name(file->number);
    int error = unlinkat(folder->fd, name.string, 0) == 0 && fsync(folder->fd) == 0 ? 0 : errno;
    segment_close(file);
    return error;
}

int segment_read(struct segment_file *file, size_t offset, char *data, size_t size)
{
    if (mapper_read(segment_mapper(file), file->number, offset, data, size))
        return 0;
    mapper_count_read(segment_mapper(file), file->number, size);
    int error = pin(file);
    if (error)
        return error;
    while (size) {
        ssize_t count =
            pread(file->file.fd, data, MIN(size, READ_PIECE_BYTES), file->base + (off_t)offset);
        if (count <= 0)
            return unpin(file, count ? errno : EBADMSG);
        data += count;
        offset += (size_t)count;
        size -= (size_t)count;
        if (size)
            machine_end_spent_slice();
    }
    return unpin(file, 0);
}

int segment_write(struct folder *folder, struct segment_file *file, size_t offset, const char *data,
                  size_t size)
{
    static char zeros[ZEROS_BYTES + PAGE_BYTES];
    /* Ending on a page boundary spares the kernel a read of the page's old bytes. */
    size_t end = (offset + size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    if (end > file->written && size <= SMALL_WRITE_BYTES_MAX)
        end += ZEROS_BYTES;
    if (end > folder->segment_bytes)
        end = offset + size > folder->segment_bytes ? offset + size : folder->segment_bytes;
    if (end > file->written)
        file->written = end;

    struct iovec parts[] = {{(char *)data, size}, {zeros, end - offset - size}};
    /* A write that fails stops the daemon. */
    int error = pin_as(file, true);
    if (error)
        return error;
    errno = ENOSPC;
    bool is_durable = pwritev(file->file.fd, parts, 2, (off_t)offset) == (ssize_t)(end - offset) &&
                      fdatasync(file->file.fd) == 0;
    return unpin(file, is_durable ? 0 : errno);
}
