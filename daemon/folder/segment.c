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

static bool check_header(struct segment_header header, uint32_t number, struct refusal *refusal)
{
    uint32_t version = header.version;
    header.version = FORMAT_VERSION;
    bool ours = memcmp(header.magic, MAGIC, sizeof header.magic) == 0;
    /* If it is whole but for the version, then that is what was damaged. */
    bool is_whole = header.checksum == header_checksum(&header);
    if (ours && !is_whole && version != FORMAT_VERSION)
        return refuse(refusal, ERROR_UNKNOWN,
                      SEGMENT_NAME_FORMAT
                      " is in format version %u, and this release knows only "
                      "version %d; run the release that wrote it, or a later one",
                      number, version, FORMAT_VERSION);
    if (ours && is_whole && version != FORMAT_VERSION)
        return refuse(refusal, ERROR_IO,
                      SEGMENT_NAME_FORMAT
                      " is damaged at offset %zu, where it claims format version %u",
                      number, offsetof(struct segment_header, version), version);
    return (ours && is_whole) || refuse_unreadable(refusal, number, 0, EBADMSG);
}

static struct segment_file *open_file(const struct folder *folder, const char *name, int flags)
{
    struct segment_file *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    file->fd = openat(folder->fd, name, flags | O_CLOEXEC, 0600);
    if (file->fd < 0) {
        free(file);
        return NULL;
    }
    /* The journal reads ahead by itself. The kernel would do so on the loop's thread. */
    posix_fadvise(file->fd, 0, 0, POSIX_FADV_RANDOM);
    return file;
}

static struct segment_file *open_labelled(const struct folder *folder, uint32_t number, int flags,
                                          struct segment_label *label, struct refusal *refusal)
{
    struct segment_file *file = open_file(folder, segment_name(number).string, flags);
    struct segment_header header = {0};
    if (!file && errno == ENOENT) {
        refuse(refusal, ERROR_IO, SEGMENT_NAME_FORMAT " is missing", number);
    } else if (!file) {
        refuse(refusal, ERROR_DENIED, "cannot open " SEGMENT_NAME_FORMAT ": %s", number,
               strerror(errno));
    } else if (pread(file->fd, &header, sizeof header, 0) < 0) {
        refuse_unreadable(refusal, number, 0, errno);
    } else if (check_header(header, number, refusal)) {
        *label = (struct segment_label){.number = header.number, .salt = header.salt};
        memcpy(label->digest_key, header.digest_key, DIGEST_KEY_BYTES);
        return file;
    }
    segment_close(file);
    return NULL;
}

bool segment_read_label(const struct folder *folder, uint32_t number, struct segment_label *label,
                        struct refusal *refusal)
{
    struct segment_file *file = open_labelled(folder, number, O_RDONLY, label, refusal);
    bool is_whole = file != NULL;
    segment_close(file);
    return is_whole;
}

struct segment_file *segment_open(const struct folder *folder, uint32_t number, int flags,
                                  uint8_t digest_key[DIGEST_KEY_BYTES], struct refusal *refusal)
{
    struct segment_label label;
    struct segment_file *file = open_labelled(folder, number, flags, &label, refusal);
    if (!file)
        return NULL;
    if (label.number != number) {
        refuse(refusal, ERROR_IO,
               SEGMENT_NAME_FORMAT " was renamed; its name was " SEGMENT_NAME_FORMAT, number,
               label.number);
        segment_close(file);
        return NULL;
    }
    file->number = number;
    file->salt = label.salt;
    memcpy(digest_key, label.digest_key, DIGEST_KEY_BYTES);
    return file;
}

void segment_close(struct segment_file *file)
{
    if (file)
        close(file->fd);
    free(file);
}

void segment_read_ahead(const struct folder *folder, uint32_t number)
{
    struct segment_file *file = open_file(folder, segment_name(number).string, O_RDONLY);
    /* In pieces, as the kernel cuts each request down to its read-ahead size. */
    for (size_t offset = 0; file && offset < folder->segment_bytes; offset += READ_AHEAD_BYTES)
        posix_fadvise(file->fd, (off_t)offset, READ_AHEAD_BYTES, POSIX_FADV_WILLNEED);
    segment_close(file);
}

void segment_remove_draft(const struct folder *folder)
{
    unlinkat(folder->fd, DRAFT_NAME, 0);
}

static int rename_durably(const struct folder *folder, const char *from, const char *to)
{
    return renameat(folder->fd, from, folder->fd, to) == 0 && fsync(folder->fd) == 0 ? 0 : errno;
}

/* Give the draft its space and a new header, whose salt voids whatever it held. */
static int fill_draft(const struct folder *folder, struct segment_file *file, uint32_t number)
{
    int error = posix_fallocate(file->fd, 0, (off_t)folder->segment_bytes);
    if (error)
        return error;
    file->number = number;
    randombytes_buf(&file->salt, sizeof file->salt);
    struct segment_header header = {
        .version = FORMAT_VERSION, .number = number, .salt = file->salt};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    memcpy(header.digest_key, folder->digest_key, DIGEST_KEY_BYTES);
    header.checksum = header_checksum(&header);

    char page[PAGE_BYTES] = {0};
    memcpy(page, &header, sizeof header);
    errno = ENOSPC;
    return pwrite(file->fd, page, sizeof page, 0) == sizeof page && fsync(file->fd) == 0 ? 0
                                                                                         : errno;
}

static bool is_lack_of_room(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EMFILE ||
           error == ENFILE || error == ENOMEM;
}

int segment_prepare(const struct folder *folder, uint32_t number, struct segment_file **file)
{
    /* It has a segment's name only while its header is whole and agrees with that name. */
    int error = 0;
    bool changed_folder = *file != NULL;
    if (*file)
        error = rename_durably(folder, segment_name((*file)->number).string, DRAFT_NAME);
    else
        *file = open_file(folder, DRAFT_NAME, O_RDWR | O_CREAT | O_TRUNC);
    if (!*file)
        return is_lack_of_room(errno) ? ENOSPC : errno;

    if (!error) {
        error = fill_draft(folder, *file, number);
        changed_folder = !error;
    }
    if (!error)
        error = rename_durably(folder, DRAFT_NAME, segment_name(number).string);
    if (!error)
        return 0;
    segment_close(*file);
    *file = NULL;
    segment_remove_draft(folder);
    if (!is_lack_of_room(error))
        return error;
    return changed_folder ? EIO : ENOSPC;
}

int segment_remove(const struct folder *folder, struct segment_file *file)
{
    for (size_t offset = 0; offset < folder->segment_bytes; offset += DROPPED_PIECE_BYTES) {
        posix_fadvise(file->fd, (off_t)offset, DROPPED_PIECE_BYTES, POSIX_FADV_DONTNEED);
        machine_end_spent_slice();
    }
    struct segment_name name = segment_name(file->number);
    int error = unlinkat(folder->fd, name.string, 0) == 0 && fsync(folder->fd) == 0 ? 0 : errno;
    segment_close(file);
    return error;
}

int segment_read(const struct segment_file *file, size_t offset, char *data, size_t size)
{
    while (size) {
        ssize_t count = pread(file->fd, data, MIN(size, READ_PIECE_BYTES), (off_t)offset);
        if (count <= 0)
            return count ? errno : EBADMSG;
        data += count;
        offset += (size_t)count;
        size -= (size_t)count;
        if (size)
            machine_end_spent_slice();
    }
    return 0;
}

int segment_write(const struct folder *folder, struct segment_file *file, size_t offset,
                  const char *data, size_t size)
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
    errno = ENOSPC;
    return pwritev(file->fd, parts, 2, (off_t)offset) == (ssize_t)(end - offset) &&
                   fdatasync(file->fd) == 0
               ? 0
               : errno;
}
