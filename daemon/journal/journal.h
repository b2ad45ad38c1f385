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
    /* Shown each stored record in order. */
    void (*visit)(void *context, const struct record *record, record_ref ref);
};

struct journal *journal_create(struct storage *storage, struct memory *memory);
void journal_destroy(struct journal *journal);
bool journal_replay(struct journal *journal, struct journal_visitor visitor,
                    struct refusal *refusal);

/* The disk's last space goes to the work that frees some. */
enum journal_use {
    USE_CLEANING,
    USE_ENDING, /* of a job, or a step of a sweep, which holds up the endings in its queue */
    USE_CHANGE, /* to a job or a queue that is there */
    USE_NEW_JOB,
};

enum journal_answer {
    JOURNAL_YES,
    JOURNAL_LATER, /* ask again after journal_poll has had news, or after JOURNAL_RETRY_US */
    JOURNAL_NO,
};
enum { JOURNAL_RETRY_US = 100 * 1000 };

/* After JOURNAL_YES, records of that many bytes in all can be appended, and will share a batch. */
enum journal_answer journal_reserve(struct journal *journal, size_t size, enum journal_use use);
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

/* A record that is held is live: it will be needed again. These do nothing to a ref of 0. */
void journal_hold(struct journal *journal, record_ref ref);
void journal_release(struct journal *journal, record_ref ref);

/* Read a held record. Its texts last until the next read, reserve or poll. JOURNAL_NO comes with
 * a refusal that names the file and the offset. */
enum journal_answer journal_read(struct journal *journal, record_ref ref, enum record_check check,
                                 struct decoded *decoded, struct refusal *refusal);

/* Have a held record fetched, if it is small and not at hand. */
void journal_read_ahead(struct journal *journal, record_ref ref);

/* Say that a record will soon be read. False when no more hints are taken for now. */
bool journal_warm(struct journal *journal, record_ref ref);

/* Compaction: go through the oldest segment, append again each record that is held and release
 * the old one, then trim. */
enum scan_result {
    SCAN_IDLE,   /* nothing to do until more is released, or until there is news */
    SCAN_RECORD, /* the first in `bytes`; the same one until journal_scan_skip */
    SCAN_END,    /* append what else the segment may be the last home of, then journal_trim */
    SCAN_FAILED, /* with a refusal; it is tried again some seconds later */
};
enum scan_result journal_scan(struct journal *journal, record_ref *ref, struct text *bytes,
                              struct refusal *refusal);
void journal_scan_skip(struct journal *journal, record_ref ref);
void journal_trim(struct journal *journal);
/* Whether there is little enough garbage for other work to go first. */
bool journal_scan_can_wait(const struct journal *journal);

struct journal_figures {
    uint64_t disk_bytes, live_bytes, syncs;
    bool full;
    const struct histogram *sync_times;
};
struct journal_figures journal_figures(const struct journal *journal);
