#include "daemon/folder/history_files.h"

#include "daemon/folder/segment.h"
#include "daemon/machine/slices.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* Writing a whole file in one call would hold a core for milliseconds. */
enum { WRITE_PIECE_BYTES = 128 * 1024 };

static int folder_fd(const struct history_files *files)
{
    return ((const struct folder_history *)files)->folder->fd;
}

static struct segment_name name_of(uint32_t number)
{
    struct segment_name name;
    snprintf(name.string, sizeof name.string, HISTORY_NAME_FORMAT, number);
    return name;
}

static int list_files(struct history_files *files, struct buffer *numbers)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder_fd(files), ".", &entries, NULL, alphasort);
    if (count < 0)
        return errno;
    for (int at = 0; at < count; at++) {
        uint32_t number = (uint32_t)strtoul(entries[at]->d_name, NULL, 10);
        if (strcmp(entries[at]->d_name, name_of(number).string) == 0)
            buffer_add(numbers, BYTES_OF(number));
        free(entries[at]);
    }
    free(entries);
    return 0;
}

static int read_file(struct history_files *files, uint32_t number, size_t offset, char *data,
                     size_t size)
{
    int fd = openat(folder_fd(files), name_of(number).string, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int error = segment_read(&(struct segment_file){.file.fd = fd}, offset, data, size);
    close(fd);
    return error;
}

static int fill(int fd, struct text bytes)
{
    int error = posix_fallocate(fd, 0, (off_t)bytes.size);
    for (size_t at = 0; !error && at < bytes.size; at += WRITE_PIECE_BYTES) {
        size_t size = MIN(WRITE_PIECE_BYTES, bytes.size - at);
        errno = EIO;
        if (pwrite(fd, bytes.data + at, size, (off_t)at) != (ssize_t)size)
            return errno;
        machine_end_spent_slice();
    }
    return error || fdatasync(fd) == 0 ? error : errno;
}

static int write_file(struct history_files *files, uint32_t number, uint64_t version,
                      struct text bytes)
{
    (void)version;
    int folder = folder_fd(files);
    int fd = openat(folder, HISTORY_DRAFT_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno;
    int error = fill(fd, bytes);
    close(fd);
    if (!error && (renameat(folder, HISTORY_DRAFT_NAME, folder, name_of(number).string) != 0 ||
                   fsync(folder) != 0))
        error = errno;
    if (error)
        unlinkat(folder, HISTORY_DRAFT_NAME, 0);
    return error;
}

static int remove_file(struct history_files *files, uint32_t number)
{
    int folder = folder_fd(files);
    return unlinkat(folder, name_of(number).string, 0) == 0 && fsync(folder) == 0 ? 0 : errno;
}

struct folder_history folder_history_of(const struct folder *folder)
{
    return (struct folder_history){{true, list_files, read_file, write_file, remove_file}, folder};
}
