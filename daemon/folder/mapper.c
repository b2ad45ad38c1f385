#include "daemon/folder/mapper.h"

#include "daemon/core/memory.h"
#include "daemon/folder/segment.h"
#include "daemon/machine/slices.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAPPED_SEGMENTS_MAX = 4096,
    SMALL_READ_BYTES_MAX = 16 * 1024,
    PREFETCHED_BYTES_MAX = 512,
    PAGES_MAX = SEGMENT_BYTES_MAX / 4096,
    /* Mapped pages count as resident, so they stay mapped only while that saves much. */
    READS_PER_MS_MIN = 64,
    READS_TO_START = 1024,
    ROUND_MS = 50,
};

struct mapping {
    /* Only the mapper's thread writes these, with the lock held. */
    pthread_rwlock_t lock;
    _Atomic(char *) bytes;
    _Atomic uint32_t segment;

    _Atomic uint32_t reads, wanted_segment; /* in this round; the count need not be exact */
};

struct mapper {
    int folder_fd;
    size_t segment_bytes;
    int page_bits;
    pthread_t thread;
    sem_t wake;
    atomic_bool is_awake, is_stopping;
    _Atomic uint64_t reads;
    _Atomic int64_t counted_from_us;
    struct mapping mappings[MAPPED_SEGMENTS_MAX];
    /* For each mapping, a bit for each page that was in the page cache in the last round. */
    atomic_uchar cached[MAPPED_SEGMENTS_MAX][PAGES_MAX / CHAR_BIT];
};

static _Thread_local sigjmp_buf *volatile on_failed_copy;

/* A page has left the cache since the last round, and the disk cannot give it back. */
static void on_bus_error(int number)
{
    if (on_failed_copy)
        siglongjmp(*on_failed_copy, 1);
    signal(number, SIG_DFL);
    raise(number);
}

static bool copy_guarded(char *to, const char *from, size_t size)
{
    sigjmp_buf failed;
    if (sigsetjmp(failed, 0)) {
        on_failed_copy = NULL;
        return false;
    }
    on_failed_copy = &failed;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(to, from, size);
    atomic_signal_fence(memory_order_seq_cst);
    on_failed_copy = NULL;
    return true;
}

static struct mapping *mapping_for(struct mapper *mapper, uint32_t segment)
{
    return &mapper->mappings[segment % MAPPED_SEGMENTS_MAX];
}

static void count(struct mapping *mapping)
{
    uint32_t reads = atomic_load_explicit(&mapping->reads, memory_order_relaxed);
    atomic_store_explicit(&mapping->reads, reads + 1, memory_order_relaxed);
}

static bool was_cached(const struct mapper *mapper, const struct mapping *mapping, size_t page)
{
    const atomic_uchar *bits = &mapper->cached[mapping - mapper->mappings][page / CHAR_BIT];
    return atomic_load_explicit(bits, memory_order_relaxed) >> page % CHAR_BIT & 1;
}

static bool has(const struct mapper *mapper, const struct mapping *mapping, uint32_t segment,
                size_t offset, size_t size)
{
    if (mapping->segment != segment || offset + size > mapper->segment_bytes)
        return false;
    for (size_t page = offset >> mapper->page_bits; page << mapper->page_bits < offset + size;
         page++)
        if (!was_cached(mapper, mapping, page))
            return false;
    return true;
}

bool mapper_read(struct mapper *mapper, uint32_t segment, size_t offset, char *data, size_t size)
{
    struct mapping *mapping = mapper ? mapping_for(mapper, segment) : NULL;
    if (!mapping || !mapping->bytes || size > SMALL_READ_BYTES_MAX ||
        pthread_rwlock_tryrdlock(&mapping->lock) != 0)
        return false;
    bool is_read = has(mapper, mapping, segment, offset, size) &&
                   copy_guarded(data, mapping->bytes + offset, size);
    if (is_read)
        count(mapping);
    pthread_rwlock_unlock(&mapping->lock);
    return is_read;
}

bool mapper_prefetch(struct mapper *mapper, uint32_t segment, size_t offset, size_t size)
{
    /* No lock, as a prefetch of what is no longer mapped does nothing. */
    const struct mapping *mapping = mapper ? mapping_for(mapper, segment) : NULL;
    const char *bytes = mapping ? mapping->bytes : NULL;
    if (!bytes || size > SMALL_READ_BYTES_MAX || !has(mapper, mapping, segment, offset, size))
        return false;
    size_t lead = offset % CACHE_LINE_BYTES;
    memory_prefetch_range(bytes + offset - lead, lead + MIN(size, PREFETCHED_BYTES_MAX));
    return true;
}

void mapper_count_read(struct mapper *mapper, uint32_t segment, size_t size)
{
    if (!mapper || size > SMALL_READ_BYTES_MAX)
        return;
    struct mapping *mapping = mapping_for(mapper, segment);
    if (!mapping->bytes || mapping->wanted_segment == segment) {
        mapping->wanted_segment = segment;
        count(mapping);
    }
    if (++mapper->reads % READS_TO_START)
        return;
    int64_t now = g_get_monotonic_time();
    int64_t took_us = now - atomic_exchange(&mapper->counted_from_us, now);
    if (took_us < READS_TO_START / READS_PER_MS_MIN * 1000 &&
        !atomic_exchange(&mapper->is_awake, true))
        sem_post(&mapper->wake);
}

static void set(struct mapping *mapping, char *bytes, uint32_t segment)
{
    pthread_rwlock_wrlock(&mapping->lock);
    mapping->bytes = bytes;
    mapping->segment = segment;
    pthread_rwlock_unlock(&mapping->lock);
}

static void note_cached(struct mapper *mapper, const struct mapping *mapping,
                        const unsigned char pages[PAGES_MAX])
{
    for (size_t first = 0; first < PAGES_MAX; first += CHAR_BIT) {
        unsigned bits = 0;
        for (size_t bit = 0; bit < CHAR_BIT; bit++)
            bits |= (pages[first + bit] & 1U) << bit;
        atomic_store_explicit(&mapper->cached[mapping - mapper->mappings][first / CHAR_BIT],
                              (unsigned char)bits, memory_order_relaxed);
    }
}

static void unmap(struct mapper *mapper, struct mapping *mapping)
{
    char *bytes = mapping->bytes;
    set(mapping, NULL, 0);
    note_cached(mapper, mapping, (unsigned char[PAGES_MAX]){0});
    munmap(bytes, mapper->segment_bytes);
}

static char *map(const struct mapper *mapper, uint32_t segment)
{
    int fd = openat(mapper->folder_fd, segment_name(segment).string, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *bytes = mmap(NULL, mapper->segment_bytes, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, mapper->segment_bytes, MADV_RANDOM);
    return bytes;
}

/* So that readers take no page faults. */
static void populate_new_pages(const struct mapper *mapper, const struct mapping *mapping,
                               const unsigned char pages[PAGES_MAX])
{
    for (size_t start = 0, end = 0; start < PAGES_MAX; start = ++end) {
        while (end < PAGES_MAX && pages[end] & 1 && !was_cached(mapper, mapping, end))
            end++;
        if (end > start)
            madvise(mapping->bytes + (start << mapper->page_bits),
                    (end - start) << mapper->page_bits, MADV_POPULATE_READ);
    }
}

static void refresh(struct mapper *mapper, struct mapping *mapping)
{
    uint32_t wanted = mapping->wanted_segment;
    char *bytes = mapping->bytes ? mapping->bytes : map(mapper, wanted);
    if (!bytes)
        return;
    if (!mapping->bytes)
        set(mapping, bytes, wanted);
    unsigned char pages[PAGES_MAX] = {0};
    mincore(bytes, mapper->segment_bytes, pages);
    populate_new_pages(mapper, mapping, pages);
    note_cached(mapper, mapping, pages);
}

/* Map what has been read since the last round, if `keeps_mapping`, and unmap the rest. That also
 * lets go of segments that have been removed. */
static void run_round(struct mapper *mapper, bool keeps_mapping)
{
    for (size_t at = 0; at < MAPPED_SEGMENTS_MAX; at++) {
        struct mapping *mapping = &mapper->mappings[at];
        bool was_read = mapping->reads && atomic_exchange(&mapping->reads, 0);
        if (was_read && keeps_mapping)
            refresh(mapper, mapping);
        else if (mapping->bytes)
            unmap(mapper, mapping);
        else
            continue;
        machine_end_spent_slice();
    }
}

static bool reads_are_fast(const struct mapper *mapper)
{
    uint64_t reads = 0;
    for (size_t at = 0; at < MAPPED_SEGMENTS_MAX; at++)
        reads += mapper->mappings[at].reads;
    return reads >= (uint64_t)READS_PER_MS_MIN * ROUND_MS;
}

static void *run(void *context)
{
    struct mapper *mapper = context;
    while (!mapper->is_stopping) {
        if (sem_wait(&mapper->wake) != 0)
            continue;
        for (bool is_fast = true; is_fast && !mapper->is_stopping;
             is_fast = reads_are_fast(mapper)) {
            run_round(mapper, true);
            g_usleep((gulong)ROUND_MS * 1000);
        }
        run_round(mapper, false);
        mapper->is_awake = false;
    }
    return NULL;
}

struct mapper *mapper_create(int folder_fd, size_t segment_bytes)
{
    struct mapper *mapper = calloc(1, sizeof *mapper);
    if (!mapper)
        return NULL;
    mapper->folder_fd = folder_fd;
    mapper->segment_bytes = segment_bytes;
    mapper->page_bits = __builtin_ctz((unsigned)getpagesize());
    sem_init(&mapper->wake, 0, 0);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error, .sa_flags = SA_NODEFER},
              NULL);
    int error = pthread_create(&mapper->thread, NULL, run, mapper);
    if (!error)
        return mapper;
    free(mapper);
    errno = error;
    return NULL;
}

void mapper_destroy(struct mapper *mapper)
{
    if (!mapper)
        return;
    mapper->is_stopping = true;
    sem_post(&mapper->wake);
    pthread_join(mapper->thread, NULL);
    free(mapper);
}
