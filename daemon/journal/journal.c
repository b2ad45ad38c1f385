#include "daemon/journal/internal.h"
#include "daemon/journal/soundness.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

/* A batch takes no more records once it has this many bytes. */
enum { BATCH_BYTES_ENOUGH = 512 * 1024 };
enum { EXPECTED_RECORDS_MAX = 64 };

struct journal *journal_create(struct storage *storage, struct memory *memory)
{
    struct journal *journal = memory_zeroed(memory, sizeof *journal);
    journal->storage = storage;
    journal->memory = memory;
    journal->events_end_max = journal->lent_max = UINT64_MAX;
    return journal;
}

void journal_destroy(struct journal *journal)
{
    struct storage *storage = journal->storage;
    storage->halt(storage);
    for (uint32_t number = journal->first; number < journal->end; number++)
        storage->close(storage, segment_at(journal, number)->file);
    if (journal->maintenance && journal->maintenance != MAINTENANCE_SUMMARIZE &&
        journal->maintenance_task.file)
        storage->close(storage, journal->maintenance_task.file);
    for (size_t at = 0; at < EXTENTS; at++)
        free(journal->extents[at].task.data);
    summaries_deinit(journal);
    free(journal->scan.task.data);
    free(journal->filling.bytes);
    free(journal->syncing.bytes);
    free(journal->segments);
    free(journal->sync_times);
    free(journal);
}

static void count_batch(struct journal *journal, struct segment *segment, size_t size)
{
    segment->used += batch_span(size);
    journal->used += batch_span(size);
    segment->records += size;
    journal->records += size;
}

struct replaying {
    struct journal *journal;
    struct journal_visitor visitor;
    size_t record_bytes_max;
};

static void replay_segment(void *context, uint32_t number, struct segment_file *file)
{
    struct journal *journal = ((struct replaying *)context)->journal;
    if (!journal->segments)
        journal->first = journal->floor = journal->head = journal->end = number;
    space_add_segment(journal, file);
}

static bool replay_records(struct replaying *replaying, const char *batch, size_t offset,
                           bool is_abridged, struct error *err)
{
    struct journal *journal = replaying->journal;
    struct batch_header header = batch_header_at(batch);
    journal->head = journal->end - 1;
    journal->durable = header.number;
    journal->durable_floor = header.floor;
    struct segment *segment = segment_at(journal, journal->head);
    count_batch(journal, segment, header.size);
    segment->written = segment->used;
    if (is_abridged)
        summary_set_size(journal, segment,
                         MAX(segment->summary_size, SUMMARY_HEADER_BYTES) +
                             batch_span(header.abridged_size));

    size_t start = offset;
    offset += sizeof header;
    struct text rest = {batch + sizeof header, is_abridged ? header.abridged_size : header.size};
    const struct journal_visitor *visitor = &replaying->visitor;
    for (struct text ahead = rest; rest.size;) {
        if (ahead.size == rest.size) {
            struct digest digests[EXPECTED_RECORDS_MAX];
            visitor->expect(visitor->context, digests,
                            records_peek_digests(&ahead, digests, EXPECTED_RECORDS_MAX));
        }
        struct text bytes = record_take(&rest);
        struct decoded decoded;
        if (!record_decode(bytes, CHECK_NOTHING, &decoded) || !record_is_sound(&decoded.record))
            return refuse_unreadable(err, journal->head, offset, EBADMSG);
        size_t size = is_abridged ? record_unabridged_size(bytes) : bytes.size;
        record_ref ref = ref_of(journal->head, offset, size);
        if (decoded.record.type == RECORD_EVENT)
            events_note(journal, start, ref, decoded.record.event.body);
        else
            visitor->visit(visitor->context, &decoded.record, ref);
        offset += size;
        replaying->record_bytes_max = MAX(replaying->record_bytes_max, size);
    }
    return true;
}

static bool replay_batch(void *context, const char *batch, size_t offset, struct error *err)
{
    return replay_records(context, batch, offset, false, err);
}

static bool replay_abridged(void *context, const char *batch, size_t offset, struct error *err)
{
    return replay_records(context, batch, offset, true, err);
}

static void begin_batch(struct journal *journal)
{
    journal->filling.size = 0;
    journal->filling.segment = journal->head;
    journal->filling.offset = segment_at(journal, journal->head)->used;
}

bool journal_replay(struct journal *journal, struct journal_visitor visitor,
                    size_t payload_bytes_max, struct error *err)
{
    struct replaying replaying = {journal, visitor, RECORD_HEAD_BYTES_MAX + payload_bytes_max};
    struct replay replay = {&replaying, replay_segment, replay_batch, replay_abridged};
    if (!journal->storage->replay(journal->storage, &replay, err))
        return false;
    uint32_t needed = journal->durable ? journal->durable_floor : 1;
    if (needed < journal->first)
        return error_set(err, ERROR_IO, SEGMENT_NAME_FORMAT " is missing", needed);
    /* Segments that a stop left below the floor hold nothing live, and are trimmed again. */
    journal->durable_floor = journal->first;
    journal->filling.number = journal->durable + 1;
    begin_batch(journal);
    /* A job is copied together with its last error. */
    size_t copy_bytes_max =
        replaying.record_bytes_max + 2 * RECORD_PLAIN_BYTES_MAX + REASON_BYTES_MAX;
    journal->batch_bytes_max =
        MIN(batch_span(MAX(BATCH_BYTES_ENOUGH + copy_bytes_max, JOURNAL_RESERVED_BYTES_MAX)),
            journal->storage->segment_bytes);
    journal->filling.bytes = memory_resize(journal->memory, NULL, journal->batch_bytes_max);
    journal->syncing.bytes = memory_resize(journal->memory, NULL, journal->batch_bytes_max);
    space_init(journal, copy_bytes_max);
    space_maintain(journal);
    return true;
}

static bool fits_in_head(const struct journal *journal, size_t size)
{
    return journal->filling.offset + batch_span(journal->filling.size + size) <=
           journal->storage->segment_bytes;
}

enum journal_answer journal_reserve(struct journal *journal, size_t size, enum journal_use use)
{
    assert(SEGMENT_HEADER_BYTES + batch_span(size) <= journal->storage->segment_bytes);
    assert(batch_span(size) <= journal->batch_bytes_max);
    if (journal->filling.size >= BATCH_BYTES_ENOUGH || !fits_in_head(journal, size) ||
        batch_span(journal->filling.size + size) > journal->batch_bytes_max) {
        journal_commit(journal);
        if (journal->filling.size)
            return JOURNAL_LATER;
    }
    bool fits = fits_in_head(journal, size);
    enum journal_answer answer = space_allow(journal, size, fits, use);
    if (answer != JOURNAL_YES)
        return answer;
    if (use != USE_COMPACTION &&
        (journal->events_end > journal->events_end_max || !scan_allows(journal, size)))
        return JOURNAL_LATER;
    if (!fits) {
        journal->head++;
        begin_batch(journal);
        space_maintain(journal);
    }
    return JOURNAL_YES;
}

record_ref journal_append(struct journal *journal, const struct record *record)
{
    struct batch *batch = &journal->filling;
    size_t at = sizeof(struct batch_header) + batch->size;
    if (batch->size)
        record_seal(batch->unsealed);
    batch->unsealed = batch->bytes + at;
    size_t size = record_draft(record, batch->unsealed);
    assert(fits_in_head(journal, size));
    batch->size += size;
    record_ref ref = ref_of(batch->segment, batch->offset + at, size);
    if (record->type == RECORD_EVENT)
        events_note(journal, batch->offset, ref, record->event.body);
    return ref;
}

void journal_commit(struct journal *journal)
{
    readahead_start(journal);
    if (journal->writing || !journal->filling.size)
        return;
    struct batch batch = journal->filling;
    record_seal(batch.unsealed);
    struct batch_header header = {
        .size = (uint32_t)batch.size, .floor = journal->floor, .number = batch.number};
    memcpy(batch.bytes, &header, sizeof header);
    size_t span = batch_span(batch.size);
    memset(batch.bytes + sizeof header + batch.size, 0, span - sizeof header - batch.size);

    struct segment *segment = segment_at(journal, batch.segment);
    count_batch(journal, segment, batch.size);
    summary_add_batch(journal, &batch);
    journal->filling = (struct batch){.bytes = journal->syncing.bytes, .number = batch.number + 1};
    journal->syncing = batch;
    begin_batch(journal);

    journal->writing = true;
    journal->write = (struct storage_task){
        .kind = TASK_WRITE,
        .file = segment->file,
        .segment = batch.segment,
        .offset = batch.offset,
        .size = span,
        .data = batch.bytes,
    };
    journal->storage->start(journal->storage, &journal->write);
}

static void write_done(struct journal *journal, const struct storage_task *task)
{
    /* The page cache cannot be trusted after a failed sync, so `writing` stays set for good. */
    if (task->error) {
        journal->failure = task->error;
        return;
    }
    journal->writing = false;
    journal->durable = journal->syncing.number;
    journal->durable_floor = batch_header_at(task->data).floor;
    journal->syncing.size = 0;
    segment_at(journal, task->segment)->written = task->offset + task->size;
    journal->syncs++;
    histogram_add(&journal->sync_times, journal->memory, journal->now_us, task->took_us);
}

void journal_set_time(struct journal *journal, int64_t now_us)
{
    journal->now_us = now_us;
}

bool journal_poll(struct journal *journal)
{
    struct storage_task *task = journal->storage->finished(journal->storage);
    if (!task)
        return false;
    for (; task; task = task->next) {
        switch (task->kind) {
        case TASK_WRITE:
            write_done(journal, task);
            break;
        case TASK_PREPARE:
        case TASK_REMOVE:
        case TASK_REMOVE_SPARE:
        case TASK_SUMMARIZE:
            space_maintenance_done(journal);
            break;
        case TASK_READ:
            reads_done(journal, task);
            break;
        case TASK_READAHEAD:
            journal->readahead.is_pending = false;
            break;
        case TASK_CALL:
            task->is_finished = true;
            break;
        case TASK_SCAN:
            journal->scan.state = SCAN_READ;
            break;
        }
    }
    space_maintain(journal);
    return true;
}

uint64_t journal_last_batch(const struct journal *journal)
{
    return journal->filling.number - (journal->filling.size == 0);
}

uint64_t journal_durable_batch(const struct journal *journal)
{
    return journal->durable;
}

int journal_failure(const struct journal *journal)
{
    return journal->failure;
}

static void count_live(struct journal *journal, struct live_records records, int64_t sign)
{
    if (!records.first)
        return;
    int64_t size = (int64_t)(ref_size(records.first) + ref_size(records.second));
    journal->live += (uint64_t)(sign * size);
    space_count_copies(journal, segment_at(journal, ref_segment(journal, records.first)),
                       sign * (size + (int64_t)records.growth));
}

void journal_hold(struct journal *journal, struct live_records records)
{
    count_live(journal, records, 1);
}

void journal_release(struct journal *journal, struct live_records records)
{
    count_live(journal, records, -1);
}

size_t journal_record_size(record_ref ref)
{
    return ref_size(ref);
}

struct journal_figures journal_figures(const struct journal *journal)
{
    return (struct journal_figures){
        .disk_bytes = (uint64_t)(journal->end - journal->first) * journal->storage->segment_bytes +
                      journal->summary_bytes,
        .live_bytes = journal->live,
        .syncs = journal->syncs,
        .failed_reads = journal->failed_reads,
        .full = journal->lack != 0,
        .sync_times = journal->sync_times,
    };
}
