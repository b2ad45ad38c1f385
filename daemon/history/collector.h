#pragma once

/* Reads the journal's event records in order, and gives each the names from its job's record. */

#include "daemon/history/archive.h"
#include "daemon/journal/events.h"

struct collector {
    uint64_t place;   /* of the next record or batch */
    size_t batch_end; /* in that segment; not after `place` between batches */
    /* How things stood when the archive was opened. */
    uint64_t saved_at_start, journal_end_at_start;
};

void collector_start(struct collector *collector, const struct archive *archive,
                     const struct journal_view *view);

/* Add some more events to the open chunk. Gives 0, ENOSPC when that is full, or another errno. With
 * `is_last_try`, what the disk cannot read is left out. */
int collector_run(struct collector *collector, struct archive *archive,
                  const struct journal_view *view, bool is_last_try);
