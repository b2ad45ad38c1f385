#pragma once

#include "daemon/journal/journal.h"

enum {
    /* A ref packs the low bits of a segment's number, an offset and a size. */
    REF_SPAN_BITS = 23,
    REF_SEGMENT_BITS = 64 - 2 * REF_SPAN_BITS,
    SEGMENTS_MAX = 1 << REF_SEGMENT_BITS,
    EXTENTS = 32,
    WARM_REFS_MAX = 1024,
};
static_assert(SEGMENT_BYTES_MAX <= 1 << REF_SPAN_BITS, "a ref must reach all of a segment");

struct segment {
    struct segment_file *file;
    size_t used;    /* by its header and the batches committed to it */
    size_t written; /* the part of that which is durable */
    size_t records, live;
};

struct batch {
    char *bytes;    /* a header, then the records */
    size_t size;    /* of the records */
    char *unsealed; /* the last of them, while it is filling */
    uint32_t segment;
    size_t offset;
    uint64_t number;
};

/* A stretch of a segment that has been read, or is being read. */
struct extent {
    struct storage_task task;
    size_t capacity;
    bool pending;
    int64_t kept_until; /* for whoever had it fetched */
};

struct journal {
    struct storage *storage;
    struct memory *memory;
    int64_t now_us;

    /* From `first` up to `floor` they wait to be dropped, up to `head` they are in use, and after
     * that they are spare. */
    struct segment *segments;
    uint32_t first, floor, head, end;
    uint32_t durable_floor;
    uint64_t used, records, live; /* sums from the floor on */

    struct batch filling, syncing;
    struct storage_task write;
    bool writing;
    uint64_t durable;
    int failure;
    uint64_t syncs;
    struct histogram *sync_times;

    struct storage_task chore;
    bool doing_chore;
    bool full;
    int64_t full_at_us;

    struct extent extents[EXTENTS];
    size_t extent_recent, extent_victim;

    struct {
        record_ref refs[WARM_REFS_MAX];
        size_t count;
        struct storage_span spans[WARM_REFS_MAX];
        struct storage_task task;
        bool is_pending;
    } warm;

    struct {
        struct storage_task task;
        enum { SCAN_UNREAD, SCAN_READING, SCAN_READ } state;
        size_t at, batch_end;
        int64_t failed_until;
        int64_t credit; /* bytes that others may append while compaction is far behind */
    } scan;
};

static inline struct segment *segment_at(const struct journal *journal, uint32_t number)
{
    return &journal->segments[number - journal->first];
}

static inline record_ref ref_of(uint32_t segment, size_t offset, size_t size)
{
    return ((uint64_t)segment << REF_SPAN_BITS | offset) << REF_SPAN_BITS | size;
}

static inline size_t ref_size(record_ref ref)
{
    return ref % (1 << REF_SPAN_BITS);
}

static inline size_t ref_offset(record_ref ref)
{
    return (ref >> REF_SPAN_BITS) % (1 << REF_SPAN_BITS);
}

static inline uint32_t ref_segment(const struct journal *journal, record_ref ref)
{
    return journal->first + ((uint32_t)(ref >> 2 * REF_SPAN_BITS) - journal->first) % SEGMENTS_MAX;
}

/* segments.c */
void segments_add(struct journal *journal, struct segment_file *file);
void segments_tend(struct journal *journal);
void segments_chore_done(struct journal *journal);
/* Whether `use` may leave the journal with this many spare segments. */
enum journal_answer segments_allow(struct journal *journal, uint32_t spares, enum journal_use use);

/* reads.c */
void reads_done(struct journal *journal, struct storage_task *task);
bool reads_pending_in(const struct journal *journal, uint32_t segment);

/* warmth.c */
void warmth_start(struct journal *journal);

/* scan.c */
bool scan_is_wanted(const struct journal *journal);
/* Whether, after `size` more bytes, endings could still make enough garbage in the head segment for
 * compaction to start on a full disk. */
bool scan_leaves_room(const struct journal *journal, size_t size);
/* Whether `size` more bytes may be appended before compaction has got further. */
bool scan_allows(struct journal *journal, size_t size);
