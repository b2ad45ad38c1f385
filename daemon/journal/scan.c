/* When to compact, and the way through the oldest segment. Oldest first means that a record which
 * ends or changes a job always outlives the job's older records. */

#include "daemon/journal/internal.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* Compaction starts when garbage passes half the live bytes and this many segments, */
    GARBAGE_SEGMENTS_TO_START = 4,
    /* gives way to other work until five eighths of them and this many, */
    GARBAGE_SEGMENTS_TO_PRESS = 12,
    /* and sets the pace for everyone at three quarters of them and this many. */
    GARBAGE_SEGMENTS_TO_PACE = 16,
    SCANNED_BYTES_PER_CREDIT = 8,
    REST_AFTER_FAILURE_US = 10 * 1000 * 1000,
};

static bool garbage_passes(const struct journal *journal, uint64_t eighths, uint64_t segments)
{
    return journal->used >
           journal->live + journal->live / 8 * eighths + segments * journal->storage->segment_bytes;
}

bool scan_is_wanted(const struct journal *journal)
{
    if (journal->floor == journal->head || journal->now_us < journal->scan.failed_until)
        return false;
    if (journal->scan.state != SCAN_UNREAD || !segment_at(journal, journal->floor)->live)
        return true;
    /* Batch headers do not count here: a pass would leave new ones, and never come to rest. */
    if (journal->full && journal->records > journal->live + journal->storage->segment_bytes / 2)
        return true;
    return garbage_passes(journal, 4, GARBAGE_SEGMENTS_TO_START);
}

bool journal_scan_can_wait(const struct journal *journal)
{
    return !journal->full && !garbage_passes(journal, 5, GARBAGE_SEGMENTS_TO_PRESS);
}

bool scan_leaves_room(const struct journal *journal, size_t size)
{
    size_t segment_bytes = journal->storage->segment_bytes;
    /* The batch that is filling is counted as room, and not yet among the records. */
    size_t room = segment_bytes - journal->filling.offset - batch_span(size);
    return room + journal->records >= journal->live + segment_bytes / 8 * 5;
}

bool scan_allows(struct journal *journal, size_t size)
{
    if (!garbage_passes(journal, 6, GARBAGE_SEGMENTS_TO_PACE) || !scan_is_wanted(journal))
        return true;
    if (journal->scan.credit <= 0)
        return false;
    journal->scan.credit -= (int64_t)size;
    return true;
}

static void earn_credit(struct journal *journal, size_t scanned)
{
    if (journal->scan.credit < (int64_t)journal->storage->segment_bytes)
        journal->scan.credit += (int64_t)(scanned / SCANNED_BYTES_PER_CREDIT);
}

static void start_reading(struct journal *journal, const struct segment *segment)
{
    journal->scan.state = SCAN_READING;
    journal->scan.at = journal->scan.batch_end = SEGMENT_HEADER_BYTES;
    journal->scan.task = (struct storage_task){
        .kind = TASK_SCAN,
        .file = segment->file,
        .segment = journal->floor,
        .size = segment->used,
        .data = memory_resize(journal->memory, NULL, segment->used),
    };
    journal->storage->start(journal->storage, &journal->scan.task);
}

static void stop_reading(struct journal *journal)
{
    free(journal->scan.task.data);
    journal->scan.task.data = NULL;
    journal->scan.state = SCAN_UNREAD;
}

static enum scan_result give_up(struct journal *journal, size_t offset, int error,
                                struct refusal *refusal)
{
    journal->scan.failed_until = journal->now_us + REST_AFTER_FAILURE_US;
    stop_reading(journal);
    refuse_unreadable(refusal, journal->floor, offset, error);
    return SCAN_FAILED;
}

enum scan_result journal_scan(struct journal *journal, record_ref *ref, struct text *bytes,
                              struct refusal *refusal)
{
    if (!scan_is_wanted(journal) || journal->scan.state == SCAN_READING)
        return SCAN_IDLE;
    const struct segment *segment = segment_at(journal, journal->floor);
    if (segment->written < segment->used)
        return SCAN_IDLE;
    if (!segment->live)
        return SCAN_END;
    if (journal->scan.state == SCAN_UNREAD) {
        start_reading(journal, segment);
        return SCAN_IDLE;
    }

    const struct storage_task *task = &journal->scan.task;
    if (task->error)
        return give_up(journal, task->offset, task->error, refusal);
    if (journal->scan.at == journal->scan.batch_end) {
        size_t batch = batch_span(journal->scan.at) - sizeof(struct batch_header);
        /* The end, with something still held: one of its records could not be copied. */
        if (batch >= task->size)
            return give_up(journal, batch, EBADMSG, refusal);
        journal->scan.at = batch + sizeof(struct batch_header);
        journal->scan.batch_end = journal->scan.at + batch_header_at(task->data + batch).size;
    }
    *bytes =
        (struct text){task->data + journal->scan.at, journal->scan.batch_end - journal->scan.at};
    *ref = ref_of(journal->floor, journal->scan.at, record_size(*bytes));
    return SCAN_RECORD;
}

void journal_scan_skip(struct journal *journal, record_ref ref)
{
    journal->scan.at += ref_size(ref);
    earn_credit(journal, ref_size(ref));
}

void journal_trim(struct journal *journal)
{
    /* The new floor is stored with the batch that is filling. */
    assert(journal->filling.size);
    const struct segment *segment = segment_at(journal, journal->floor++);
    assert(!segment->live);
    journal->used -= segment->used - SEGMENT_HEADER_BYTES;
    journal->records -= segment->records;
    earn_credit(journal, segment->used - (journal->scan.state == SCAN_READ ? journal->scan.at : 0));

    stop_reading(journal);
}
