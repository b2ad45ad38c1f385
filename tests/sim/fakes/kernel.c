#include "tests/sim/fakes/kernel.h"

#include "daemon/calendar/calendar.h"
#include "tests/sim/fakes/platter.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FIRST_FILE_FD = FOLDER_FD + 1, LARGE_BLOCK_BYTES = 1 << 20 };

struct kernel fake_kernel;

void kernel_begin_process(void)
{
    fake_kernel = (struct kernel){.disk_bytes = fake_kernel.disk_bytes};
}

static struct inode *inode_of(int fd)
{
    insist(fd >= FIRST_FILE_FD, "a file call on descriptor %d, which is not a segment", fd);
    struct inode *inode = platter_inode(fd - FIRST_FILE_FD);
    insist(inode->open_count, "a file call on a closed descriptor");
    return inode;
}

static int fail_with(int error)
{
    errno = error;
    return -1;
}

static bool is_killed(void)
{
    if (fake_kernel.calls_to_live && !world.is_calm && --fake_kernel.calls_to_live == 0)
        fake_kernel.has_killed = true;
    return fake_kernel.has_killed;
}

static bool fails(const char *call, bool *failed, bool is_allowed, long one_in_count)
{
    if (!mishap(is_allowed, one_in_count))
        return false;
    trace("%s fails", call);
    return *failed = true;
}

static bool write_fails(const char *call, long one_in_count)
{
    return fails(call, &fake_kernel.write_failed, world.weather.writes_fail, one_in_count);
}

WRAP(int, openat, int folder, const char *name, int flags, ...)
{
    insist(folder == FOLDER_FD, "%s is opened outside the data folder", name);
    if (is_killed())
        return fail_with(EIO);
    if (*name == '.')
        return fail_with(EACCES);
    int number = platter_find(name);
    if (flags & O_CREAT && mishap(world.weather.disk_fills, 30))
        return fail_with(EMFILE);
    if (number < 0 && !(flags & O_CREAT))
        return fail_with(ENOENT);
    if (number < 0 || flags & O_TRUNC)
        number = platter_create(name);
    platter_inode(number)->open_count++;
    return FIRST_FILE_FD + number;
}

WRAP(int, close, int fd)
{
    if (fd < FOLDER_FD)
        return __real_close(fd);
    inode_of(fd)->open_count--;
    return 0;
}

WRAP(ssize_t, pread, int fd, void *data, size_t size, off_t offset)
{
    const struct inode *inode = inode_of(fd);
    if (fake_kernel.next_read_fails || fake_kernel.all_reads_fail) {
        fake_kernel.next_read_fails = false;
        fake_kernel.read_failed = true;
        return fail_with(EIO);
    }
    if (is_killed() || fails("a read", &fake_kernel.read_failed, world.weather.reads_fail, 150))
        return fail_with(EIO);
    size = (size_t)offset < inode->size ? MIN(size, inode->size - (size_t)offset) : 0;
    if (size > SECTOR_BYTES && one_in(8))
        size -= (size_t)roll(SECTOR_BYTES);
    memcpy(data, inode->cached + offset, size);
    return (ssize_t)size;
}

WRAP(ssize_t, preadv2, int fd, const struct iovec *parts, int count, off_t offset, int flags)
{
    insist(count == 1 && flags == RWF_NOWAIT, "promise 6: the loop makes a read that may wait");
    const struct inode *inode = inode_of(fd);
    fake_kernel.quick_reads++;
    if (roll(100) < world.weather.cold_percent || (size_t)offset + parts->iov_len > inode->size)
        return fail_with(EAGAIN);
    memcpy(parts->iov_base, inode->cached + offset, parts->iov_len);
    return (ssize_t)parts->iov_len;
}

WRAP(ssize_t, pwritev, int fd, const struct iovec *parts, int count, off_t offset)
{
    if (fake_kernel.has_killed)
        return fail_with(EIO);
    fake_kernel.has_killed = fake_kernel.bytes_to_live != 0;
    bool is_cut = is_killed() || write_fails("a write", 200);
    size_t size = 0;
    for (int at = 0; at < count; at++) {
        size_t part = is_cut ? (size_t)roll((long)parts[at].iov_len + 1) : parts[at].iov_len;
        if (fake_kernel.bytes_to_live)
            part = MIN(parts[at].iov_len, fake_kernel.bytes_to_live - size);
        platter_write(inode_of(fd), (size_t)offset + size, (struct text){parts[at].iov_base, part});
        size += part;
        if (part < parts[at].iov_len)
            break;
    }
    return is_cut && !size ? fail_with(EIO) : (ssize_t)size;
}

WRAP(ssize_t, pwrite, int fd, const void *data, size_t size, off_t offset)
{
    return __wrap_pwritev(fd, &(struct iovec){(void *)data, size}, 1, offset);
}

WRAP(int, fsync, int fd)
{
    if (is_killed())
        return fail_with(EIO);
    bool failed = write_fails("a sync", fd == FOLDER_FD ? 30 : 100);
    if (fd != FOLDER_FD)
        platter_sync_file(inode_of(fd), failed);
    else if (!failed)
        platter_sync_folder();
    return failed ? fail_with(one_in(2) ? EIO : ENOSPC) : 0;
}

WRAP(int, fdatasync, int fd)
{
    return __wrap_fsync(fd);
}

WRAP(off_t, lseek, int fd, off_t offset, int whence)
{
    const struct inode *inode = inode_of(fd);
    off_t data_end = (off_t)MIN(inode->data_end, inode->size);
    if (whence == SEEK_DATA)
        return offset < data_end ? offset : fail_with(ENXIO);
    return offset < (off_t)inode->size ? MAX(offset, data_end) : fail_with(ENXIO);
}

WRAP(int, posix_fallocate, int fd, off_t offset, off_t size)
{
    struct inode *inode = inode_of(fd);
    size_t end = (size_t)(offset + size);
    if (is_killed())
        return EIO;
    if (end > inode->size && platter_used_bytes() + end - inode->size > fake_kernel.disk_bytes)
        return ENOSPC;
    inode->size = MAX(inode->size, end);
    return 0;
}

WRAP(int, renameat, int from_folder, const char *from, int to_folder, const char *to)
{
    insist(from_folder == FOLDER_FD && to_folder == FOLDER_FD, "%s is not in the folder", from);
    int number = platter_find(from);
    if (number < 0)
        return fail_with(ENOENT);
    if (is_killed() || write_fails("a change of name", 20))
        return fail_with(EIO);
    platter_rename(number, to);
    return 0;
}

WRAP(int, unlinkat, int folder, const char *name, int flags)
{
    (void)flags;
    return __wrap_renameat(folder, name, folder, "");
}

WRAP(int, scandirat, int folder, const char *path, struct dirent ***entries, void *filter,
     int (*compare)(const void *, const void *))
{
    insist(folder == FOLDER_FD && !filter, "%s is listed in a new way", path);
    if (is_killed())
        return fail_with(EIO);
    int count = 0;
    *entries = g_new(struct dirent *, FILES_MAX);
    for (int number = 0; number < platter_inode_count(); number++) {
        if (!*platter_inode(number)->name)
            continue;
        struct dirent *entry = (*entries)[count++] = g_new0(struct dirent, 1);
        g_strlcpy(entry->d_name, platter_inode(number)->name, sizeof entry->d_name);
    }
    if (compare)
        qsort(*entries, (size_t)count, sizeof(void *), compare);
    return count;
}

/* A second thread would make a run depend on more than its seed. */
WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument)
{
    (void)thread, (void)attributes, (void)run, (void)argument;
    return EAGAIN;
}

WRAP(void, randombytes_buf, void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++)
        ((uint8_t *)bytes)[at] = (uint8_t)roll(256);
}

/* Reading the list of zones anew would be most of the cost of a restart. */
WRAP(struct zones *, zones_create, void)
{
    static struct zones *zones;
    bool was_in_daemon = fake_kernel.is_in_daemon;
    fake_kernel.is_in_daemon = false;
    if (!zones)
        zones = __real_zones_create();
    fake_kernel.is_in_daemon = was_in_daemon;
    return zones;
}

WRAP(void, zones_destroy, struct zones *zones)
{
    (void)zones;
}

/* Never twice in a row: the daemon frees its reserve in between. */
static bool allocation_fails(size_t size)
{
    static bool last_failed;
    last_failed = !(last_failed && fake_kernel.memory_failed) &&
                  fails("an allocation", &fake_kernel.memory_failed,
                        fake_kernel.is_in_daemon && world.weather.allocations_fail,
                        size > LARGE_BLOCK_BYTES ? 3 : 150);
    if (last_failed)
        errno = ENOMEM;
    return last_failed;
}

/* The large blocks are the reserve, and the room for a segment: no more than a file's worth of
 * either is touched, and ASan would spend most of a restart on the rest. */
WRAP(void *, malloc, size_t size)
{
    if (allocation_fails(size))
        return NULL;
    return __real_malloc(fake_kernel.is_in_daemon && size > LARGE_BLOCK_BYTES ? FILE_BYTES_MAX
                                                                              : size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return allocation_fails(count * size) ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, void *old, size_t size)
{
    return allocation_fails(size) ? NULL : __real_realloc(old, size);
}
