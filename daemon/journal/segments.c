/* Keeps spare segments ready, so that space is there before it is promised, and drops old ones. */

#include "daemon/journal/internal.h"

#include <errno.h>

enum {
    SPARES_WANTED = 4,
    SPARES_MAX = 6,
    /* For this long, one failure to get space answers for all who ask. */
    FULL_FOR_US = 5000,
};

/* Copying out one segment can take a little more than one, so compaction has two to itself. */
static const uint32_t spares_to_leave[] = {
    [USE_CLEANING] = 0, [USE_ENDING] = 2, [USE_CHANGE] = 2, [USE_NEW_JOB] = 3};

void segments_add(struct journal *journal, struct segment_file *file)
{
    size_t count = ++journal->end - journal->first;
    journal->segments =
        memory_resize(journal->memory, journal->segments, count * sizeof(struct segment));
    journal->segments[count - 1] = (struct segment){
        .file = file, .used = SEGMENT_HEADER_BYTES, .written = SEGMENT_HEADER_BYTES};
}

static void start_chore(struct journal *journal, enum task_kind kind, struct segment_file *file)
{
    journal->doing_chore = true;
    journal->chore = (struct storage_task){.kind = kind, .file = file, .segment = journal->end};
    journal->storage->start(journal->storage, &journal->chore);
}

static bool can_grow(const struct journal *journal)
{
    const struct storage *storage = journal->storage;
    uint64_t count = journal->end - journal->first + 1;
    return count <= SEGMENTS_MAX &&
           (!storage->bytes_max || count * storage->segment_bytes <= storage->bytes_max);
}

void segments_tend(struct journal *journal)
{
    /* To drop a segment after one that could not be dropped would leave a gap. */
    if (journal->doing_chore || journal->failure)
        return;
    uint32_t spares = journal->end - journal->head - 1;
    if (journal->first < journal->durable_floor && !reads_pending_in(journal, journal->first)) {
        struct segment_file *file = journal->segments[0].file;
        journal->first++;
        memmove(journal->segments, journal->segments + 1,
                (journal->end - journal->first) * sizeof(struct segment));
        /* Reuse is faster to write to, and on a full disk nobody else can take the space. */
        start_chore(journal, spares < SPARES_MAX ? TASK_PREPARE : TASK_REMOVE, file);
    } else if (spares < SPARES_WANTED && !journal->full) {
        journal->full = !can_grow(journal);
        if (!journal->full)
            start_chore(journal, TASK_PREPARE, NULL);
    }
}

void segments_chore_done(struct journal *journal)
{
    const struct storage_task *chore = &journal->chore;
    journal->doing_chore = false;
    /* If the folder is not as we think it is, a restart must look at it afresh. */
    if (chore->error && chore->error != ENOSPC)
        journal->failure = chore->error;
    if (chore->kind != TASK_PREPARE)
        return;
    journal->full = chore->error != 0;
    journal->full_at_us = journal->now_us;
    if (!chore->error)
        segments_add(journal, chore->file);
}

enum journal_answer segments_allow(struct journal *journal, uint32_t spares, enum journal_use use)
{
    if (spares >= spares_to_leave[use])
        return JOURNAL_YES;
    if (journal->doing_chore || journal->failure || journal->first < journal->floor)
        return JOURNAL_LATER;
    if (!can_grow(journal) ||
        (journal->full && journal->now_us - journal->full_at_us < FULL_FOR_US))
        return JOURNAL_NO;
    start_chore(journal, TASK_PREPARE, NULL);
    return JOURNAL_LATER;
}
