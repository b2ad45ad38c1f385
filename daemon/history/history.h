#pragma once

/* What has happened to the jobs of one journal. An event is durable as a record in the batch of its
 * change. A thread later copies it to the archive, and until then the journal keeps its segment.
 * This is the loop's side, and nothing here waits. Times are steady. */

#include "daemon/history/lookup.h"
#include "daemon/journal/events.h"

struct history_setup {
    struct history_files *files; /* NULL for a tool that only looks at the jobs */
    int64_t age_us;              /* 0 keeps no events */
    uint64_t bytes_max;
    size_t chunk_bytes;
};

/* All but the files, for a history whose open chunk may take so much memory. */
struct history_setup history_setup_of(int64_t age_us, uint64_t bytes_max, uint64_t memory_bytes);

struct history;

/* Before the journal's replay. Destroy it after the journal. */
struct history *history_create(const struct history_setup *setup, struct journal *journal,
                               const struct storage *storage, struct memory *memory,
                               void (*log)(enum log_level level, const char *format, ...));
void history_destroy(struct history *history);

/* After journal_poll has had news: take in what its thread has done. */
void history_poll(struct history *history);
/* Give its thread what is to be done. Returns when to call this again, even if nothing happens. */
int64_t history_run(struct history *history, int64_t now_us);

/* Whether the journal may drop its oldest segment now. If it may although events could be lost by
 * that, `*gap` is the `count` of the EVENT_GAP to append first; else it is 0. */
bool history_allows_trim(struct history *history, uint64_t *gap);

/* A search of all the events that have been appended so far. It copies the query. */
struct history_search;
struct history_search *history_search_start(struct history *history, const struct query *query);
/* NULL until it is done, which journal_poll has as news. */
struct lookup *history_search_result(struct history_search *search);
void history_search_end(struct history_search *search);

uint64_t history_bytes(const struct history *history);
