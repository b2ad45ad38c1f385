#pragma once

/* An append-only log of records, synced in batches, over any storage. Nothing here waits. */

#include "daemon/core/histogram.h"
#include "daemon/journal/record.h"
#include "daemon/journal/storage.h"

struct journal;

struct journal_visitor {
    void *context;
    /* Told which jobs the next few records are about. */
    void (*expect)(void *context, const struct digest *digests, size_t count);
    /* Shown each stored record in order, but for events. */
    void (*visit)(void *context, const struct record *record, record_ref ref);
};

struct journal *journal_create(struct storage *storage, struct memory *memory);
void journal_destroy(struct journal *journal);
/* No job that is appended later has more than `payload_bytes_max`. */
bool journal_replay(struct journal *journal, struct journal_visitor visitor,
                    size_t payload_bytes_max, struct error *err);

/* The disk's last space goes to the work that frees some. */
enum journal_use {
    USE_COMPACTION,
    /* A record that leaves no more for compaction to copy: a job ends, fails or moves. It may have
     * to wait for compaction, and is refused only while that cannot run. */
    USE_STATUS,
    USE_GROWTH, /* of a queue's settings */
    USE_NEW_JOB,
};

enum journal_answer {
    JOURNAL_YES,
    JOURNAL_LATER, /* ask again after journal_poll has had news, or after JOURNAL_RETRY_US */
    JOURNAL_NO,
};
enum { JOURNAL_RETRY_US = 100 * 1000 };

/* The most to reserve at once, unless it is for one job's payload. */
enum { JOURNAL_RESERVED_BYTES_MAX = 1280 * 1024 };

/* After JOURNAL_YES, records of that many bytes in all can be appended, and will share a batch. */
enum journal_answer journal_reserve(struct journal *journal, size_t size, enum journal_use use);
/* Whether history or compaction is so far behind that changes may soon have to wait for it. */
bool journal_is_behind(const struct journal *journal);
/* The same, of history alone. */
bool journal_events_pile_up(const struct journal *journal);
/* Whether so many of the bytes that were reserved for USE_STATUS may be held. */
bool journal_may_grow(const struct journal *journal, size_t size);
/* Keep so many more bytes, or fewer, from all uses but USE_STATUS and USE_COMPACTION. */
void journal_promise(struct journal *journal, int64_t bytes);
/* After JOURNAL_NO: name the limit that was hit. Always false. */
bool journal_refuse_full(const struct journal *journal, struct error *err);
record_ref journal_append(struct journal *journal, const struct record *record);

/* Start syncing what has been appended, unless a sync is under way. */
void journal_commit(struct journal *journal);

void journal_set_time(struct journal *journal, int64_t now_us);

/* Take in what the storage has finished. True if there was anything. */
bool journal_poll(struct journal *journal);

/* Batches are numbered. At most two are not durable yet: one is syncing, and one is filling. */
uint64_t journal_last_batch(const struct journal *journal); /* holds the last record appended */
uint64_t journal_durable_batch(const struct journal *journal);

/* The errno of a failed write, after which nothing more becomes durable; else 0. */
int journal_failure(const struct journal *journal);

/* Records that will be needed again. Compaction copies them together when it comes to the first. */
struct live_records {
    record_ref first, second; /* either may be 0 */
    size_t growth;            /* the most by which their copies are larger */
};
/* Release exactly what was held. */
void journal_hold(struct journal *journal, struct live_records records);
void journal_release(struct journal *journal, struct live_records records);
size_t journal_record_size(record_ref ref);

enum retrieval {
    RETRIEVAL_DONE,
    RETRIEVAL_PENDING, /* ask again, as after JOURNAL_LATER */
    /* The rest come with an error that names the file and the offset. */
    RETRIEVAL_FAILED,  /* it may work another time */
    RETRIEVAL_FAILING, /* likewise, but reads there have failed for JOURNAL_PATIENCE_US */
    RETRIEVAL_DAMAGED,
};
enum { JOURNAL_PATIENCE_US = 10 * 1000 * 1000 };

/* Read a held record. Its texts last until the next read, reserve or poll. */
enum retrieval journal_read(struct journal *journal, record_ref ref, enum record_check check,
                            struct decoded *decoded, struct error *err);

/* Have a held record fetched, if it is small and not at hand. */
void journal_read_ahead(struct journal *journal, record_ref ref);

/* Have a held record brought into the processor's cache. That only works at times. */
bool journal_takes_prefetches(const struct journal *journal);
void journal_prefetch(struct journal *journal, record_ref ref);

/* Say that a record will soon be read. False when no more hints are taken for now. */
bool journal_will_read(struct journal *journal, record_ref ref);

/* Compaction: go through the oldest segment, append again each record that is held and release
 * the old one, then trim. */
enum scan_result {
    SCAN_IDLE,   /* nothing to do until more is released, or until there is news */
    SCAN_RECORD, /* the first in `bytes`; the same one until journal_scan_skip */
    SCAN_END,    /* append what else the segment may be the last home of, then journal_trim */
    SCAN_FAILED, /* with an error; it is tried again after a pause */
};
enum scan_result journal_scan(struct journal *journal, record_ref *ref, struct text *bytes,
                              struct error *err);
void journal_scan_skip(struct journal *journal, record_ref ref);
void journal_trim(struct journal *journal);
/* In place of a trim that history is not ready for. */
void journal_put_off_trim(struct journal *journal);
/* Whether there is little enough garbage for other work to go first. */
bool journal_scan_can_wait(const struct journal *journal);

struct journal_figures {
    uint64_t disk_bytes, live_bytes, syncs, failed_reads;
    bool full;
    const struct histogram *sync_times;
};
struct journal_figures journal_figures(const struct journal *journal);
