#pragma once

/* What the journal does for history: it knows where its event records are, keeps their segments,
 * and lends the disk space that it does not need. */

#include "daemon/journal/journal.h"

/* A place is a segment and an offset, and grows with each record. */
static inline uint64_t place_of(uint32_t segment, size_t offset)
{
    return (uint64_t)segment << 32 | offset;
}

static inline uint32_t place_segment(uint64_t place)
{
    return (uint32_t)(place >> 32);
}

static inline size_t place_offset(uint64_t place)
{
    return (uint32_t)place;
}

/* Of a record that was held when one was appended at `later`. */
uint64_t place_of_ref(record_ref ref, uint64_t later);

struct journal_events {
    uint64_t end;              /* the place after the last event */
    uint64_t durable;          /* and after the last batch that is durable */
    uint64_t needed_by_oldest; /* the events up to here are in the oldest segment, or refer to it */
    uint64_t bytes;            /* of all event records since the start */
};
struct journal_events journal_events(const struct journal *journal);

struct segment_view {
    struct segment_file *file;
    size_t written;
    size_t events_start, events_end; /* a batch's start, and a record's end; 0 if it has none */
};

/* What is durable, for another thread to read. Free `segments`. */
struct journal_view {
    const struct storage *storage;
    uint32_t first, count;
    struct segment_view *segments;
    uint64_t end;
};
void journal_take_view(struct journal *journal, struct journal_view *view);

/* NULL if the journal has it no more. */
static inline const struct segment_view *view_segment(const struct journal_view *view,
                                                      uint32_t number)
{
    return number - view->first < view->count ? &view->segments[number - view->first] : NULL;
}

/* Start a TASK_CALL. Its end is news for journal_poll. */
void journal_start_call(struct journal *journal, struct storage_task *task);

/* Changes are held to the pace of whoever collects the events, once that is far behind. */
void journal_set_collected(struct journal *journal, uint64_t place);

/* History takes so many bytes. Before the journal refuses a record, it waits for them. */
#define LENT_UNKNOWN (UINT64_MAX / 2)
void journal_lend(struct journal *journal, uint64_t bytes, bool shares_disk);
/* How many it may keep. */
uint64_t journal_may_lend(const struct journal *journal);
