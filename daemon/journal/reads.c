/* Reads records back: from the batches in RAM, at once from the page cache, or later from disk. */

#include "daemon/journal/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* A read that starts this soon after an earlier one takes twice as much, up to a limit. */
    NEIGHBOUR_GAP_BYTES_MAX = 4096,
    READ_AHEAD_BYTES_MAX = 64 * 1024,
    FETCH_KEPT_US = JOURNAL_RETRY_US / 2,
    /* A failure this long after the last one starts a new run. */
    FAILURES_APART_US = 300 * 1000 * 1000,
};

struct place {
    uint32_t segment;
    size_t offset, size;
};

static struct place place_of_record(const struct journal *journal, record_ref ref)
{
    return (struct place){ref_segment(journal, ref), ref_offset(ref), ref_size(ref)};
}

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
    const struct segment *segment = segment_at(journal, place->segment);
    /* Reading ahead could run into the bad place, and fail a good record. */
    size_t written = segment->failures.count ? 0 : segment->written - place->offset;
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
    if (journal->now_us < segment_at(journal, place.segment)->failures.retry_at)
        return NULL;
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

static enum retrieval note_failure(struct journal *journal, struct place place)
{
    struct segment *segment = segment_at(journal, place.segment);
    int64_t now = journal->now_us;
    if (!segment->failures.count || now - segment->failures.retry_at > FAILURES_APART_US) {
        segment->failures.count = 0;
        segment->failures.first_offset = place.offset;
        segment->failures.first_at = now;
    }
    int64_t pause_us =
        MIN((int64_t)READ_PAUSE_US_MIN << MIN(segment->failures.count, 16), READ_PAUSE_US_MAX);
    segment->failures.count++;
    /* Callers now put such records aside, and a pause for each would hold up those behind. */
    bool is_lasting =
        pause_us == READ_PAUSE_US_MAX && now - segment->failures.first_at >= JOURNAL_PATIENCE_US;
    segment->failures.retry_at = is_lasting ? now : now + pause_us;
    return is_lasting ? RETRIEVAL_FAILING : RETRIEVAL_FAILED;
}

static struct storage_span span_of(const struct journal *journal, struct place place)
{
    return (struct storage_span){segment_at(journal, place.segment)->file, place.offset,
                                 place.size};
}

/* Whatever goes wrong here is left for an ordinary read to find. */
static bool read_mapped(struct journal *journal, struct place place, enum record_check check,
                        struct decoded *decoded)
{
    struct storage *storage = journal->storage;
    return storage->read_mapped && place.size <= sizeof journal->mapped_copy &&
           !covers(&journal->extents[journal->extent_recent], place) &&
           storage->read_mapped(storage, span_of(journal, place), journal->mapped_copy) &&
           record_decode((struct text){journal->mapped_copy, place.size}, check, decoded);
}

bool journal_takes_prefetches(const struct journal *journal)
{
    return journal->reads_mapped;
}

void journal_prefetch(struct journal *journal, record_ref ref)
{
    if (journal->reads_mapped)
        journal->storage->prefetch_mapped(journal->storage,
                                          span_of(journal, place_of_record(journal, ref)));
}

enum retrieval journal_read(struct journal *journal, record_ref ref, enum record_check check,
                            struct decoded *decoded, struct error *err)
{
    struct place place = place_of_record(journal, ref);
    if (check == CHECK_HEAD && place.size > RECORD_HEAD_BYTES_MAX)
        place.size = RECORD_HEAD_BYTES_MAX;

    const char *bytes = find_in_batch(&journal->filling, place);
    if (!bytes)
        bytes = find_in_batch(&journal->syncing, place);
    if (bytes) {
        bool whole = record_decode((struct text){bytes, place.size}, CHECK_NOTHING, decoded);
        assert(whole);
        return RETRIEVAL_DONE;
    }

    journal->reads_mapped = read_mapped(journal, place, check, decoded);
    if (journal->reads_mapped)
        return RETRIEVAL_DONE;
    struct extent *extent = find_extent(journal, place);
    if (!extent || extent->pending)
        return RETRIEVAL_PENDING;
    journal->extent_recent = (size_t)(extent - journal->extents);
    extent->kept_until = 0;
    int error = extent->task.error;
    bytes = extent->task.data + (place.offset - extent->task.offset);
    if (!error && record_decode((struct text){bytes, place.size}, check, decoded)) {
        struct segment *segment = segment_at(journal, place.segment);
        if (segment->failures.first_offset == place.offset)
            segment->failures.count = 0;
        return RETRIEVAL_DONE;
    }
    forget(extent);
    journal->failed_reads++;
    refuse_unreadable(err, place.segment, place.offset, error ? error : EBADMSG);
    return error && error != EBADMSG ? note_failure(journal, place) : RETRIEVAL_DAMAGED;
}

void journal_read_ahead(struct journal *journal, record_ref ref)
{
    struct place place = place_of_record(journal, ref);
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
    return journal->readahead.is_pending;
}
