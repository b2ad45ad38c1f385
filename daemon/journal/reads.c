/* Reads records back: from the batches in RAM, at once from the page cache, or later from disk. */

#include "daemon/journal/internal.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* A read that starts this soon after an earlier one takes twice as much, up to a limit. */
    NEIGHBOUR_GAP_BYTES_MAX = 4096,
    READ_AHEAD_BYTES_MAX = 64 * 1024,
    FETCH_KEPT_US = JOURNAL_RETRY_US / 2,
};

struct place {
    uint32_t segment;
    size_t offset, size;
};

static const char *find_in_batch(const struct batch *batch, struct place place)
{
    return batch->size && batch->segment == place.segment && place.offset >= batch->offset
               ? batch->bytes + (place.offset - batch->offset)
               : NULL;
}

static bool covers(const struct extent *extent, struct place place)
{
    const struct storage_task *task = &extent->task;
    return task->segment == place.segment && task->offset <= place.offset &&
           place.offset + place.size <= task->offset + task->size;
}

static bool leads_to(const struct extent *extent, struct place place)
{
    const struct storage_task *task = &extent->task;
    return task->segment == place.segment && task->offset <= place.offset &&
           place.offset <= task->offset + task->size + NEIGHBOUR_GAP_BYTES_MAX;
}

static bool is_free(const struct journal *journal, const struct extent *extent)
{
    return !extent->pending && extent->kept_until <= journal->now_us;
}

static void forget(struct extent *extent)
{
    free(extent->task.data);
    *extent = (struct extent){0};
}

/* An extent to read into, and how much; NULL when all are busy. */
static struct extent *choose_extent(struct journal *journal, struct place *place)
{
    struct extent *chosen = NULL;
    size_t wanted = 0;
    for (size_t turn = 1; turn <= EXTENTS; turn++) {
        struct extent *extent = &journal->extents[(journal->extent_victim + turn) % EXTENTS];
        bool leads = leads_to(extent, *place);
        if (leads)
            wanted = extent->task.size * 2;
        if (!is_free(journal, extent))
            continue;
        if (!chosen || leads)
            chosen = extent;
        else if (extent->capacity > READ_AHEAD_BYTES_MAX)
            forget(extent);
    }
    size_t written = segment_at(journal, place->segment)->written - place->offset;
    wanted = wanted < READ_AHEAD_BYTES_MAX ? wanted : READ_AHEAD_BYTES_MAX;
    wanted = wanted < written ? wanted : written;
    if (wanted > place->size)
        place->size = wanted;
    else if (chosen)
        journal->extent_victim = (size_t)(chosen - journal->extents);
    return chosen;
}

static struct extent *load(struct journal *journal, struct place place)
{
    struct extent *extent = choose_extent(journal, &place);
    if (!extent)
        return NULL;
    if (extent->capacity < place.size) {
        forget(extent);
        extent->task.data = memory_resize(journal->memory, NULL, place.size);
        extent->capacity = place.size;
    }
    struct storage_task *task = &extent->task;
    *task = (struct storage_task){
        .kind = TASK_READ,
        .file = segment_at(journal, place.segment)->file,
        .segment = place.segment,
        .offset = place.offset,
        .size = place.size,
        .data = task->data,
    };
    struct storage *storage = journal->storage;
    extent->pending = !storage->read_now(storage, task->file, task->offset, task->data, task->size);
    if (extent->pending)
        storage->start(storage, task);
    return extent;
}

static struct extent *find_extent(struct journal *journal, struct place place)
{
    for (size_t turn = 0; turn < EXTENTS; turn++) {
        struct extent *extent = &journal->extents[(journal->extent_recent + turn) % EXTENTS];
        if (covers(extent, place))
            return extent;
    }
    return load(journal, place);
}

enum journal_answer journal_read(struct journal *journal, record_ref ref, enum record_check check,
                                 struct decoded *decoded, struct refusal *refusal)
{
    struct place place = {ref_segment(journal, ref), ref_offset(ref), ref_size(ref)};
    if (check == CHECK_HEAD && place.size > RECORD_HEAD_BYTES_MAX)
        place.size = RECORD_HEAD_BYTES_MAX;

    const char *bytes = find_in_batch(&journal->filling, place);
    if (!bytes)
        bytes = find_in_batch(&journal->syncing, place);
    if (bytes) {
        bool whole = record_decode((struct text){bytes, place.size}, CHECK_NOTHING, decoded);
        assert(whole);
        return JOURNAL_YES;
    }

    struct extent *extent = find_extent(journal, place);
    if (!extent || extent->pending)
        return JOURNAL_LATER;
    journal->extent_recent = (size_t)(extent - journal->extents);
    extent->kept_until = 0;
    int error = extent->task.error;
    bytes = extent->task.data + (place.offset - extent->task.offset);
    if (!error && record_decode((struct text){bytes, place.size}, check, decoded))
        return JOURNAL_YES;
    forget(extent);
    refuse_unreadable(refusal, place.segment, place.offset, error ? error : EBADMSG);
    return JOURNAL_NO;
}

void journal_read_ahead(struct journal *journal, record_ref ref)
{
    struct place place = {ref_segment(journal, ref), ref_offset(ref), ref_size(ref)};
    size_t free_extents = 0;
    for (size_t at = 0; at < EXTENTS; at++)
        free_extents += is_free(journal, &journal->extents[at]);
    /* Half are left for reads that somebody is waiting for. */
    if (free_extents > EXTENTS / 2 && place.size <= READ_AHEAD_BYTES_MAX &&
        place.offset < segment_at(journal, place.segment)->written)
        find_extent(journal, place);
}

void reads_done(struct journal *journal, struct storage_task *task)
{
    struct extent *extent = (struct extent *)task;
    extent->pending = false;
    extent->kept_until = journal->now_us + FETCH_KEPT_US;
}

bool reads_pending_in(const struct journal *journal, uint32_t segment)
{
    for (size_t at = 0; at < EXTENTS; at++)
        if (journal->extents[at].pending && journal->extents[at].task.segment == segment)
            return true;
    return journal->warm.is_pending;
}
