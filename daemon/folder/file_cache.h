#pragma once

/* Keeps a bounded number of a folder's segment files open, so that the journal's size does not
 * depend on the limit on open files. Any thread may call these. */

#include "daemon/core/list.h"

#include <pthread.h>
#include <stdint.h>

/* Zeroed, it keeps a few files open. */
struct file_cache {
    size_t open_max;
    pthread_mutex_t lock;
    size_t open_count;
    struct list unused; /* open files that nobody has pinned, least recently used first */
};

/* Its `fd` may be used only while it is pinned. With no cache, it is always open. */
struct cached_file {
    struct file_cache *cache;
    int fd; /* -1 while it is closed */
    uint32_t pins;
    struct list in_unused;
};

/* Pin the file, which is `name` in the folder, and open it if it is closed. Returns 0, or an errno
 * with the file not pinned. If descriptors have run out, an urgent one takes another's. */
int file_pin(struct cached_file *file, int folder_fd, const char *name, int flags, bool is_urgent);
/* Pin it only if it is open, which takes no waiting. */
bool file_try_pin(struct cached_file *file);
void file_unpin(struct cached_file *file);
/* For good. */
void file_close(struct cached_file *file);
