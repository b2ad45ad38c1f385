#include "daemon/folder/file_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

enum { OPEN_FILES_MIN = 4 };

/* Release the lock first: the last close of a removed file waits for the disk, and the loop needs
 * the lock for each read. `file` may be NULL, or closed already. */
static void unlock_and_close(struct file_cache *cache, struct cached_file *file)
{
    int fd = file ? file->fd : -1;
    if (fd >= 0) {
        list_remove(&file->in_unused);
        file->fd = -1;
        cache->open_count--;
    }
    pthread_mutex_unlock(&cache->lock);
    if (fd >= 0)
        close(fd);
}

/* Close the least recently used file, if at least `count` are open. */
static bool evict(struct file_cache *cache, size_t count)
{
    pthread_mutex_lock(&cache->lock);
    struct list *oldest = cache->open_count >= count ? list_first(&cache->unused) : NULL;
    unlock_and_close(cache, oldest ? OWNER(oldest, struct cached_file, in_unused) : NULL);
    return oldest != NULL;
}

bool file_try_pin(struct cached_file *file)
{
    if (!file->cache)
        return true;
    pthread_mutex_lock(&file->cache->lock);
    bool is_open = file->fd >= 0;
    file->pins += is_open;
    list_remove(&file->in_unused);
    pthread_mutex_unlock(&file->cache->lock);
    return is_open;
}

int file_pin(struct cached_file *file, int folder_fd, const char *name, int flags, bool is_urgent)
{
    if (file_try_pin(file))
        return 0;
    /* Opening may wait for the disk, so it is done without the lock. */
    struct file_cache *cache = file->cache;
    while (evict(cache, MAX(cache->open_max, OPEN_FILES_MIN)))
        continue;
    int fd = -1;
    while ((fd = openat(folder_fd, name, flags | O_CLOEXEC, 0600)) < 0) {
        int error = errno;
        if (error != EMFILE || !is_urgent || !evict(cache, 0))
            return error;
    }
    /* The journal reads ahead by itself. The kernel would do so on the loop's thread. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);

    pthread_mutex_lock(&cache->lock);
    if (file->fd < 0) {
        file->fd = fd;
        cache->open_count++;
    } else {
        close(fd); /* Another thread was quicker. */
    }
    file->pins++;
    list_remove(&file->in_unused);
    pthread_mutex_unlock(&cache->lock);
    return 0;
}

void file_unpin(struct cached_file *file)
{
    if (!file->cache)
        return;
    pthread_mutex_lock(&file->cache->lock);
    if (!--file->pins)
        list_append(&file->cache->unused, &file->in_unused);
    pthread_mutex_unlock(&file->cache->lock);
}

void file_close(struct cached_file *file)
{
    if (!file->cache)
        return;
    pthread_mutex_lock(&file->cache->lock);
    unlock_and_close(file->cache, file);
}
