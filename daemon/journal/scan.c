/* When to compact, and the way through the oldest segment. Oldest first means that a record which
 * ends or changes a job always outlives the job's older records. */

#include "daemon/journal/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* Compaction starts when garbage passes half the live bytes and this many segments, */
    GARBAGE_SEGMENTS_TO_START = 4,
    /* gives way to other work until five eighths of them and this many, */
    GARBAGE_SEGMENTS_TO_PRESS = 12,
    /* and sets the pace for everyone at three quarters of them and this many. */
    GARBAGE_SEGMENTS_TO_PACE = 16,
    SCANNED_BYTES_PER_CREDIT = 8,
};

static bool garbage_passes(const struct journal *journal, uint64_t eighths, uint64_t segments)
{
    return journal->used >
           journal->live + journal->live / 8 * eighths + segments * journal->storage->segment_bytes;
}

static bool is_pausing(const struct journal *journal)
{
    return journal->now_us < journal->scan.failed_until;
}

bool scan_keeps_failing(const struct journal *journal)
{
    return journal->scan.pause_us == JOURNAL_PATIENCE_US;
}

static bool is_wanted(const struct journal *journal)
{
    if (journal->floor == journal->head || is_pausing(journal))
        return false;
    if (journal->scan.state != SCAN_UNREAD || !segment_at(journal, journal->floor)->copy_bytes)
        return true;
    /* What a round of compaction leaves behind does not count, or it would never come to rest:
     * batch headers, and a record for each segment that it has dropped. */
    uint64_t left_behind = (uint64_t)(journal->head - journal->floor) * RECORD_PLAIN_BYTES_MAX;
    if (journal->lack &&
        journal->records > journal->live + left_behind + journal->storage->segment_bytes / 4)
        return true;
    return garbage_passes(journal, 4, GARBAGE_SEGMENTS_TO_START);
}

bool scan_will_free_space(const struct journal *journal)
{
    return (is_wanted(journal) || is_pausing(journal)) && !journal->scan.is_out_of_space;
}

bool journal_scan_can_wait(const struct journal *journal)
{
    return !journal->lack && !garbage_passes(journal, 5, GARBAGE_SEGMENTS_TO_PRESS);
}

bool scan_sets_pace(const struct journal *journal)
{
    bool is_behind =
        garbage_passes(journal, 6, GARBAGE_SEGMENTS_TO_PACE) || space_is_tight(journal);
    /* History earns no credit as it goes. It sets its own pace, in journal_reserve. */
    return is_behind && is_wanted(journal) && !journal->scan.is_out_of_space &&
           (!journal->scan.awaits_history || journal->lack);
}

bool scan_allows(struct journal *journal, size_t size)
{
    if (!scan_sets_pace(journal))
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
                                struct error *err)
{
    journal->failed_reads++;
    journal->scan.pause_us =
        MIN(MAX(2 * journal->scan.pause_us, READ_PAUSE_US_MIN), JOURNAL_PATIENCE_US);
    journal->scan.failed_until = journal->now_us + journal->scan.pause_us;
    stop_reading(journal);
    refuse_unreadable(err, journal->floor, offset, error);
    return SCAN_FAILED;
}

enum scan_result journal_scan(struct journal *journal, record_ref *ref, struct text *bytes,
                              struct error *err)
{
    if (!is_wanted(journal) || journal->scan.state == SCAN_READING)
        return SCAN_IDLE;
    const struct segment *segment = segment_at(journal, journal->floor);
    if (segment->written < segment->used)
        return SCAN_IDLE;
    if (!segment->copy_bytes)
        return SCAN_END;
    if (journal->scan.state == SCAN_UNREAD) {
        start_reading(journal, segment);
        return SCAN_IDLE;
    }

    const struct storage_task *task = &journal->scan.task;
    if (task->error)
        return give_up(journal, task->offset, task->error, err);
    if (journal->scan.at == journal->scan.batch_end) {
        size_t batch = batch_span(journal->scan.at) - sizeof(struct batch_header);
        /* The end, with something still held: one of its records could not be copied. */
        if (batch >= task->size)
            return give_up(journal, batch, EBADMSG, err);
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

void journal_put_off_trim(struct journal *journal)
{
    journal->scan.awaits_history = true;
}

void journal_trim(struct journal *journal)
{
    /* The new floor is stored with the batch that is filling. */
    assert(journal->filling.size);
    const struct segment *segment = segment_at(journal, journal->floor++);
    assert(!segment->copy_bytes);
    journal->scan.pause_us = 0;
    journal->scan.awaits_history = false;
    journal->used -= segment->used - SEGMENT_HEADER_BYTES;
    journal->records -= segment->records;
    earn_credit(journal, segment->used - (journal->scan.state == SCAN_READ ? journal->scan.at : 0));

    stop_reading(journal);
}
