/* Allocates space before it is promised, so that compaction can always go round the whole journal
 * and every job can end. docs/storage.md has the reasoning.
 *
 * Compaction is sure to fit `capacity` bytes of copies into a segment. A segment whose live records
 * could make more copies than that has a debt. The room is the free capacity less all debts, and
 * compaction never makes it smaller. */

#include "daemon/journal/events.h"
#include "daemon/journal/internal.h"

#include <errno.h>
#include <sys/param.h>

enum {
    /* Copying one segment takes one, and the other covers what the sums round off. */
    COMPACTION_SEGMENTS = 2,
    /* Status records get a segment and this part of the live bytes, as freeing their space again
     * can take a whole round of compaction. */
    STATUS_SHARE = 32,
    BATCH_HEADERS_SHARE = 64,
    /* A segment's header, and the record with which it drops an older one. */
    OVERHEAD_BYTES = 256,
    /* For this long, one failure to get space answers for all who ask. */
    FULL_FOR_US = 5000,
};

static int64_t debt_of(const struct journal *journal, const struct segment *segment)
{
    return MAX(0, segment->copy_bytes - journal->capacity);
}

void space_count_copies(struct journal *journal, struct segment *segment, int64_t bytes)
{
    journal->debt -= debt_of(journal, segment);
    segment->copy_bytes += bytes;
    journal->debt += debt_of(journal, segment);
}

static uint32_t spare_count(const struct journal *journal)
{
    return journal->end - journal->head - 1;
}

/* Segments that compaction has emptied, and that are not spare yet. */
static uint32_t emptied_count(const struct journal *journal)
{
    return journal->floor - journal->first + (journal->maintenance == MAINTENANCE_REUSE);
}

static int64_t free_in_head(const struct journal *journal)
{
    int64_t used = (int64_t)(journal->filling.offset + journal->filling.size);
    return MAX(0, journal->capacity - MAX(used, segment_at(journal, journal->head)->copy_bytes));
}

static int64_t room(const struct journal *journal)
{
    int64_t bytes = (spare_count(journal) + emptied_count(journal)) * journal->capacity;
    if (journal->scan.state != SCAN_UNREAD)
        bytes += MAX(0, journal->capacity - segment_at(journal, journal->floor)->copy_bytes);
    return bytes + free_in_head(journal) - journal->debt;
}

static int64_t room_to_leave(const struct journal *journal, enum journal_use use)
{
    int64_t for_compaction = COMPACTION_SEGMENTS * journal->capacity;
    int64_t for_statuses =
        journal->capacity + (int64_t)(journal->live / STATUS_SHARE) + journal->promised;
    switch (use) {
    case USE_COMPACTION:
        return INT64_MIN;
    case USE_STATUS:
        return for_compaction - (journal->is_overcommitted ? journal->debt : 0);
    case USE_GROWTH:
        return for_compaction + for_statuses;
    default:
        return for_compaction + for_statuses + journal->capacity / 4;
    }
}

bool space_is_tight(const struct journal *journal)
{
    return journal->lack && !journal->is_overcommitted &&
           2 * room(journal) <
               room_to_leave(journal, USE_STATUS) + room_to_leave(journal, USE_GROWTH);
}

void space_init(struct journal *journal, size_t copy_bytes_max)
{
    /* A record that does not fit leaves a gap, but any two segments in a row are half full. */
    size_t size = journal->storage->segment_bytes;
    size_t gap = MIN(copy_bytes_max, size / 2);
    journal->capacity = (int64_t)(size - gap - size / BATCH_HEADERS_SHARE - OVERHEAD_BYTES);
    journal->debt = 0;
    for (uint32_t number = journal->first; number < journal->end; number++)
        journal->debt += debt_of(journal, segment_at(journal, number));
    journal->is_overcommitted = room(journal) < 0;
}

void space_add_segment(struct journal *journal, struct segment_file *file)
{
    size_t count = ++journal->end - journal->first;
    journal->segments =
        memory_resize(journal->memory, journal->segments, count * sizeof(struct segment));
    journal->segments[count - 1] = (struct segment){
        .file = file, .used = SEGMENT_HEADER_BYTES, .written = SEGMENT_HEADER_BYTES};
}

static void start(struct journal *journal, enum maintenance maintenance, struct segment_file *file)
{
    static const enum task_kind kinds[] = {
        [MAINTENANCE_GROW] = TASK_PREPARE,
        [MAINTENANCE_REUSE] = TASK_PREPARE,
        [MAINTENANCE_REMOVE_OLDEST] = TASK_REMOVE,
        [MAINTENANCE_REMOVE_SPARE] = TASK_REMOVE_SPARE,
    };
    journal->maintenance = maintenance;
    journal->maintenance_task =
        (struct storage_task){.kind = kinds[maintenance], .file = file, .segment = journal->end};
    journal->storage->start(journal->storage, &journal->maintenance_task);
}

/* What --max-disk leaves for segments and history. */
static uint64_t limit_of(const struct journal *journal)
{
    return journal->storage->bytes_max - MIN(journal->storage->bytes_max, journal->summary_bytes);
}

static bool fits_limit(const struct journal *journal, uint32_t more_segments)
{
    const struct storage *storage = journal->storage;
    uint64_t count =
        journal->end - journal->first + more_segments + (journal->maintenance == MAINTENANCE_REUSE);
    return !storage->bytes_max || count * storage->segment_bytes <= limit_of(journal);
}

/* One that history is on too. */
static bool is_full_disk(const struct journal *journal, int error)
{
    return journal->lends_disk && (error == ENOSPC || error == EDQUOT);
}

/* What is left under the limit, with one more segment if that would fit. */
uint64_t journal_may_lend(const struct journal *journal)
{
    const struct storage *storage = journal->storage;
    uint64_t most = is_full_disk(journal, journal->lack) ? 0 : journal->lent_max;
    if (!storage->bytes_max)
        return most;
    bool has_one_more = journal->maintenance == MAINTENANCE_REUSE ||
                        journal->maintenance == MAINTENANCE_REMOVE_OLDEST ||
                        journal->maintenance == MAINTENANCE_REMOVE_SPARE;
    uint64_t count = journal->end - journal->first + has_one_more, limit = limit_of(journal);
    count += (count + 1) * storage->segment_bytes <= limit;
    return MIN(most, limit - MIN(limit, count * storage->segment_bytes));
}

static uint64_t unused_bytes(const struct journal *journal)
{
    uint64_t used =
        (journal->end - journal->first) * journal->storage->segment_bytes + journal->lent;
    return journal->storage->bytes_max ? limit_of(journal) - MIN(limit_of(journal), used)
                                       : UINT64_MAX;
}

void journal_lend(struct journal *journal, uint64_t bytes, bool shares_disk)
{
    journal->lent = bytes;
    journal->lends_disk = shares_disk;
    /* Before the replay it has no segment. */
    if (journal->segments)
        space_maintain(journal);
}

void journal_promise(struct journal *journal, int64_t bytes)
{
    journal->promised += bytes;
}

/* True if a new segment is on its way, if only once history has made room. */
static bool grow(struct journal *journal, bool may_pass_limit)
{
    if (journal->maintenance == MAINTENANCE_GROW)
        return true;
    if (journal->lack > 0 && journal->now_us - journal->lacked_at_us < FULL_FOR_US)
        return false;
    bool has_numbers = journal->end - journal->first + 1 < SEGMENTS_MAX;
    if (!has_numbers || !(may_pass_limit || fits_limit(journal, 1))) {
        journal->lack = has_numbers ? LACK_AT_LIMIT : LACK_OF_NUMBERS;
        return false;
    }
    if (!journal->maintenance && (!journal->lent || journal->lent <= journal_may_lend(journal)))
        start(journal, MAINTENANCE_GROW, NULL);
    return true;
}

void space_maintain(struct journal *journal)
{
    /* To drop a segment after one that could not be dropped would leave a gap. */
    if (journal->maintenance || journal->failure)
        return;
    int64_t surplus = room(journal) - room_to_leave(journal, USE_NEW_JOB);
    int64_t surplus_wanted = journal->capacity * 3 / 2;
    bool has_too_many =
        surplus >= journal->capacity + (fits_limit(journal, 0) ? 2 * surplus_wanted : 0);
    if (surplus >= 0)
        journal->is_overcommitted = false;
    if (surplus >= surplus_wanted)
        journal->lack = 0;

    if (summary_take(journal, unused_bytes(journal), &journal->maintenance_task)) {
        journal->maintenance = MAINTENANCE_SUMMARIZE;
        journal->storage->start(journal->storage, &journal->maintenance_task);
    } else if (journal->first < journal->durable_floor &&
               !reads_pending_in(journal, journal->first)) {
        struct segment_file *file = journal->segments[0].file;
        summary_set_size(journal, &journal->segments[0], 0);
        journal->first++;
        memmove(journal->segments, journal->segments + 1,
                (journal->end - journal->first) * sizeof(struct segment));
        /* Reuse is faster to write to, and on a full disk nobody else can take the space. */
        start(journal, has_too_many ? MAINTENANCE_REMOVE_OLDEST : MAINTENANCE_REUSE, file);
    } else if (has_too_many && !emptied_count(journal)) {
        start(journal, MAINTENANCE_REMOVE_SPARE, segment_at(journal, --journal->end)->file);
    } else if (surplus < surplus_wanted && !journal->lack) {
        grow(journal, false);
    }
}

void space_maintenance_done(struct journal *journal)
{
    const struct storage_task *task = &journal->maintenance_task;
    journal->maintenance = MAINTENANCE_NONE;
    if (task->kind == TASK_SUMMARIZE)
        summary_done(journal);
    /* If the folder is not as we think it is, a restart must look at it afresh. */
    if (task->error && (task->kind != TASK_PREPARE || !error_is_lack_of_room(task->error))) {
        journal->failure = task->error;
    } else if (is_full_disk(journal, task->error) && journal->lent) {
        journal->lent_max = journal->lent - MIN(journal->lent, journal->storage->segment_bytes);
    } else if (task->kind == TASK_PREPARE) {
        journal->lent_max = UINT64_MAX;
        journal->lack = task->error;
        journal->lacked_at_us = journal->now_us;
        if (!task->error)
            space_add_segment(journal, task->file);
    }
}

/* For the uses that may take the last of the space. */
static enum journal_answer use_up(struct journal *journal, bool has_place)
{
    if (has_place)
        return JOURNAL_YES;
    /* Only a journal that was filled under other rules, or a higher limit, passes its limit. */
    return emptied_count(journal) || grow(journal, true) ? JOURNAL_LATER : JOURNAL_NO;
}

enum journal_answer space_allow(struct journal *journal, size_t size, bool fits_in_head,
                                enum journal_use use)
{
    bool has_place = fits_in_head || spare_count(journal);
    int64_t left = room(journal) - (int64_t)size - (fits_in_head ? 0 : free_in_head(journal));
    bool has_room = left >= room_to_leave(journal, use);
    if (use == USE_COMPACTION)
        journal->scan.is_out_of_space = false;
    if (has_place && has_room)
        return JOURNAL_YES;
    if (journal->failure || (has_room && emptied_count(journal)) || grow(journal, false))
        return JOURNAL_LATER;

    if (use == USE_COMPACTION) {
        enum journal_answer answer = use_up(journal, has_place);
        journal->scan.is_out_of_space = answer == JOURNAL_NO;
        return answer;
    }
    if (use != USE_STATUS || scan_keeps_failing(journal))
        return JOURNAL_NO;
    /* With no space but what its garbage takes, each few records would cost a round of compaction.
     */
    int64_t segments = journal->end - journal->first - 1;
    int64_t unused = segments * (int64_t)journal->storage->segment_bytes - (int64_t)journal->live;
    if (journal->is_overcommitted && unused < room_to_leave(journal, USE_GROWTH) &&
        grow(journal, true))
        return JOURNAL_LATER;
    return scan_will_free_space(journal) ? JOURNAL_LATER : use_up(journal, has_place);
}

bool journal_may_grow(const struct journal *journal, size_t size)
{
    return !journal->lack || room(journal) - (int64_t)size >= room_to_leave(journal, USE_GROWTH);
}

bool journal_refuse_full(const struct journal *journal, struct error *err)
{
    if (journal->lack == LACK_AT_LIMIT)
        return error_set(err, ERROR_FULL,
                         "the journal is at --max-disk; let jobs finish, or raise that");
    if (journal->lack == LACK_OF_NUMBERS)
        return error_set(err, ERROR_FULL, "the journal has its most segments, %d; let jobs finish",
                         SEGMENTS_MAX);
    if (journal->lack == ENOSPC)
        return error_set(err, ERROR_FULL,
                         "the daemon's disk is full; make room there, or let jobs finish");
    return error_set(err, ERROR_FULL, "the journal cannot have another file: %s",
                     strerror(journal->lack));
}
