#include "daemon/cluster/shards/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Space is not set aside for each spare segment of each shard, so this much is left for them. */
enum { FREE_BYTES_MIN = 256 * 1024 * 1024 };

void cache_clear(struct cache *cache)
{
    cache_trim(cache, UINT32_MAX);
    cache->last = (struct log_place){0};
    atomic_store(&cache->head, 0);
}

/* All the segments are parts of one sparse file, so that they take one descriptor. NULL, with errno
 * set, on failure. */
static struct segment_file *add_file(struct cache *cache, uint32_t number)
{
    const struct segment_file *other = g_queue_peek_head(&cache->files);
    g_autofree char *path = g_build_filename(cache->folder, "cache-XXXXXX", NULL);
    int fd = other ? other->file.fd : g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    if (!other)
        unlink(path);
    struct segment_file *file = g_new(struct segment_file, 1);
    *file = (struct segment_file){.file.fd = fd,
                                  .base = (off_t)(number % SEGMENTS_MAX) * SEGMENT_BYTES_MAX,
                                  .number = number,
                                  .salt = cache->salt + number,
                                  .written = SEGMENT_HEADER_BYTES};
    g_queue_push_tail(&cache->files, file);
    return file;
}

/* It has been taken out of the list. */
static void drop_file(const struct cache *cache, struct segment_file *file)
{
    if (cache->files.length)
        fallocate(file->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, file->base,
                  SEGMENT_BYTES_MAX);
    else
        close(file->file.fd);
    g_free(file);
}

int cache_add_segment(struct cache *cache, uint32_t number, struct segment_file **file)
{
    struct statvfs disk;
    if (statvfs(cache->folder, &disk) != 0)
        return errno;
    if (disk.f_bavail * disk.f_frsize < FREE_BYTES_MIN && number > 1)
        return ENOSPC;
    *file = add_file(cache, number);
    return *file ? 0 : errno;
}

void cache_trim(struct cache *cache, uint32_t floor)
{
    for (struct segment_file *file;
         (file = g_queue_peek_head(&cache->files)) && file->number < floor;)
        drop_file(cache, g_queue_pop_head(&cache->files));
}

uint32_t cache_first_segment(const struct cache *cache)
{
    const GList *first = cache->files.head;
    return first ? ((const struct segment_file *)first->data)->number : 0;
}

void cache_drop_last(struct cache *cache)
{
    drop_file(cache, g_queue_pop_tail(&cache->files));
}

void cache_drop_spares(struct cache *cache)
{
    for (struct segment_file *file;
         (file = g_queue_peek_tail(&cache->files)) && file->written == SEGMENT_HEADER_BYTES;)
        cache_drop_last(cache);
}

int cache_write(struct cache *cache, struct segment_file *file, struct log_place place,
                struct text batch)
{
    errno = ENOSPC;
    if (pwrite(file->file.fd, batch.data, batch.size, file->base + (off_t)file->written) !=
        (ssize_t)batch.size)
        return errno;
    file->written += batch.size;
    cache->last = place;
    atomic_store(&cache->head, place.number);
    return 0;
}

int cache_extend(struct cache *cache, struct log_place place, struct text batch)
{
    if (cache->last.number && place.number != cache->last.number + 1)
        return EBADMSG;
    struct segment_file *file = g_queue_peek_tail(&cache->files);
    if (!file || file->number != place.segment)
        file = add_file(cache, (uint32_t)place.segment);
    if (!file)
        return errno;
    /* A checksum is seeded with the sum of the salt and the offset. */
    if (!batch_is_whole(batch, file->salt + file->written, 0) ||
        batch.size != batch_span(batch_header_at(batch.data).size))
        return EBADMSG;
    return cache_write(cache, file, place, batch);
}

/* An owner whose cache began before the log did has written a floor below what the log holds. */
static void raise_floor(char *batch, uint32_t floor)
{
    struct batch_header header = batch_header_at(batch);
    header.floor = MAX(header.floor, floor);
    memcpy(batch, &header, sizeof header);
}

static bool replay_rest(const struct cache *cache, struct cache_cursor *cursor,
                        const struct replay *replay, struct error *err)
{
    struct segment_file *file = cursor->file->data;
    size_t size = file->written - cursor->offset;
    g_autofree char *bytes = g_malloc(size);
    int error = segment_read(file, cursor->offset, bytes, size);
    for (struct text rest = {bytes, size}; rest.size;) {
        if (error || !batch_is_whole(rest, file->salt + cursor->offset, 0))
            return refuse_unreadable(err, file->number, cursor->offset, error ? error : EBADMSG);
        raise_floor(bytes + (size - rest.size), cache_first_segment(cache));
        if (!replay->batch(replay->context, rest.data, cursor->offset, err))
            return false;
        size_t span = batch_span(batch_header_at(rest.data).size);
        cursor->offset += span;
        rest = text_after(rest, span);
    }
    return true;
}

bool cache_replay(struct cache *cache, struct cache_cursor *cursor, const struct replay *replay,
                  struct error *err)
{
    for (;;) {
        if (cursor->file && !replay_rest(cache, cursor, replay, err))
            return false;
        GList *next = cursor->file ? cursor->file->next : cache->files.head;
        if (!next)
            return true;
        *cursor = (struct cache_cursor){next, SEGMENT_HEADER_BYTES};
        struct segment_file *file = next->data;
        replay->segment(replay->context, file->number, file);
    }
}
