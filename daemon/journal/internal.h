#pragma once

#include "daemon/journal/journal.h"

enum {
    /* A ref packs the low bits of a segment's number, an offset and a size. */
    REF_SPAN_BITS = 23,
    REF_SEGMENT_BITS = 64 - 2 * REF_SPAN_BITS,
    EXTENTS = 32,
    READAHEAD_REFS_MAX = 1024,
    /* The pause after a failed read doubles from the one to the other. */
    READ_PAUSE_US_MIN = 10 * 1000,
    READ_PAUSE_US_MAX = 1000 * 1000,
};
static_assert(SEGMENTS_MAX == 1 << REF_SEGMENT_BITS, "a ref must reach every segment");
static_assert(SEGMENT_BYTES_MAX <= 1 << REF_SPAN_BITS, "a ref must reach all of a segment");

struct segment {
    struct segment_file *file;
    size_t used;    /* by its header and the batches committed to it */
    size_t written; /* the part of that which is durable */
    size_t records;
    size_t summary_size; /* 0 for none */
    int64_t copy_bytes;  /* the most that compaction would write for what is held in it */
    size_t events_start, events_end; /* as in events.h */
    uint64_t needed_until; /* the place after the last event that is in it, or refers to it */
    /* A run of failed reads. It ends when the first of them succeeds. */
    struct {
        uint32_t count;
        size_t first_offset;
        int64_t first_at, retry_at;
    } failures;
};

/* Why the journal cannot grow, where that is not an errno. */
enum { LACK_AT_LIMIT = -1, LACK_OF_NUMBERS = -2 };

struct batch {
    char *bytes;    /* a header, then the records */
    size_t size;    /* of the records */
    char *unsealed; /* the last of them, while it is filling */
    uint32_t segment;
    size_t offset;
    uint64_t number;
};

struct summary {
    char *bytes; /* NULL for none */
    size_t size;
    uint32_t segment;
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
    size_t batch_bytes_max; /* the size of their buffers */
    struct storage_task write;
    bool writing;
    uint64_t durable;
    int failure;
    uint64_t syncs;
    struct histogram *sync_times;

    int64_t capacity, debt; /* see space.c */
    bool is_overcommitted;  /* it was opened with more debt than free space */
    enum maintenance {
        MAINTENANCE_NONE,
        MAINTENANCE_GROW,
        MAINTENANCE_REUSE,
        MAINTENANCE_REMOVE_OLDEST,
        MAINTENANCE_REMOVE_SPARE,
        MAINTENANCE_SUMMARIZE,
    } maintenance;
    struct storage_task maintenance_task;
    int lack; /* 0 while it has all the spare segments that it wants */
    int64_t lacked_at_us;
    int64_t promised; /* to notices that may come to be owed */

    struct summary growing_summary, whole_summary;
    uint64_t summary_bytes; /* on disk */

    /* See events.h. */
    uint64_t events_end, event_bytes;
    uint64_t events_end_max; /* changes wait while `events_end` is past it */
    uint64_t lent;
    uint64_t lent_max; /* under `lent` while the disk is full and history is to make room */
    bool lends_disk;

    struct extent extents[EXTENTS];
    size_t extent_recent, extent_victim;
    uint64_t failed_reads;
    bool reads_mapped; /* as the last read was */
    char mapped_copy[RECORD_HEAD_BYTES_MAX];

    struct {
        record_ref refs[READAHEAD_REFS_MAX];
        size_t count;
        struct storage_span spans[READAHEAD_REFS_MAX];
        struct storage_task task;
        bool is_pending;
    } readahead;

    struct {
        struct storage_task task;
        enum { SCAN_UNREAD, SCAN_READING, SCAN_READ } state;
        size_t at, batch_end;
        int64_t failed_until, pause_us; /* after a failed read */
        bool is_out_of_space;
        bool awaits_history; /* to trim the segment */
        int64_t credit;      /* bytes that others may append while compaction is far behind */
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

/* space.c */
/* After the replay. No job's copy is larger than `copy_bytes_max`. */
void space_init(struct journal *journal, size_t copy_bytes_max);
void space_add_segment(struct journal *journal, struct segment_file *file);
void space_count_copies(struct journal *journal, struct segment *segment, int64_t bytes);
/* Start to add, reuse or remove a segment, if one of those is due. */
void space_maintain(struct journal *journal);
void space_maintenance_done(struct journal *journal);
enum journal_answer space_allow(struct journal *journal, size_t size, bool fits_in_head,
                                enum journal_use use);
/* Whether status records have used up half of what is kept for them. */
bool space_is_tight(const struct journal *journal);

/* events.c: an event record has been added to the batch that starts there in the head. */
void events_note(struct journal *journal, size_t batch_start, record_ref ref, record_ref body);

/* summary.c */
void summary_add_batch(struct journal *journal, const struct batch *batch);
void summary_set_size(struct journal *journal, struct segment *segment, size_t size);
/* Fill in the task, if a summary is ready to be stored and fits. */
bool summary_take(struct journal *journal, uint64_t free_bytes, struct storage_task *task);
void summary_done(struct journal *journal);
void summaries_deinit(struct journal *journal);

/* reads.c */
void reads_done(struct journal *journal, struct storage_task *task);
bool reads_pending_in(const struct journal *journal, uint32_t segment);

/* readahead.c */
void readahead_start(struct journal *journal);

/* scan.c */
bool scan_will_free_space(const struct journal *journal);
bool scan_sets_pace(const struct journal *journal);
bool scan_keeps_failing(const struct journal *journal);
/* Whether `size` more bytes may be appended before compaction has got further. */
bool scan_allows(struct journal *journal, size_t size);
