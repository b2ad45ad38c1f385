#include "daemon/engine/state/compaction.h"

#include "daemon/engine/state/events.h"
#include "daemon/engine/state/id_filter.h"
#include "daemon/engine/state/job.h"
#include "daemon/engine/state/notices.h"
#include "daemon/engine/state/sources.h"

enum { EXPECTED_RECORDS_MAX = 32 };

static bool reserve(struct state *state, size_t size)
{
    return journal_reserve(state->journal, size, USE_COMPACTION) == JOURNAL_YES;
}

/* Its last error goes along, as a replay would drop one that came before the job. */
static bool copy_job(struct state *state, struct record *body, job_handle job)
{
    struct live_records old = records_of_job(state, job);
    char text[ERROR_TEXT_BYTES_MAX];
    struct record error = {
        .type = RECORD_STATUS, .digest = body->digest, .last_error.change = LAST_ERROR_SET};
    struct error err;
    enum retrieval read = read_last_error(state, job, text, &error.last_error.text, &err);
    if (read == RETRIEVAL_PENDING || read == RETRIEVAL_FAILED ||
        !reserve(state,
                 journal_record_size(old.first) + journal_record_size(old.second) + old.growth))
        return false;

    struct detail *detail = old.second ? state_detail(state, job) : NULL;
    if (detail && !error.last_error.text.size)
        detail->progress.error_is_lost = true;
    body->status = error.status = status_of(state, job);
    journal_release(state->journal, old);
    state_job(state, job)->body = state_append(state, body);
    state_job(state, job)->body_has_progress = !progress_is_blank(&body->status.progress);
    if (detail)
        detail->last_error = error.last_error.text.size ? state_append(state, &error) : 0;
    journal_hold(state->journal, records_of_job(state, job));
    spend_bytes(state, body->job.payload.size);
    return true;
}

/* Returns how many records it has looked at. */
static size_t look_ahead(struct state *state, struct text records)
{
    struct digest digests[EXPECTED_RECORDS_MAX];
    size_t count = records_peek_digests(&records, digests, EXPECTED_RECORDS_MAX);
    prefetch_jobs(state, digests, count);
    return count;
}

/* False if it must wait for the disk. */
static bool copy_if_live(struct state *state, record_ref ref, struct text bytes)
{
    bytes.size = record_size(bytes);
    struct decoded decoded;
    if (!record_decode(bytes, CHECK_NOTHING, &decoded))
        return true;
    struct record *record = &decoded.record;
    if (record->type == RECORD_JOB) {
        job_handle job = find_job(state, record->digest);
        return !job || state_job(state, job)->body != ref || copy_job(state, record, job);
    }
    if (record->type == RECORD_SOURCE)
        return copy_source_if_live(state, record, ref);
    if (record->type == RECORD_NOTICE)
        return copy_notice_if_owed(state, record, ref);
    struct queue *queue =
        record->type == RECORD_QUEUE ? store_find_queue(&state->store, record->queue) : NULL;
    if (!queue || queue->settings_record != ref)
        return true;
    if (!reserve(state, record_bytes_max(record)))
        return false;
    journal_release(state->journal, (struct live_records){.first = ref});
    queue->settings_record = state_append(state, record);
    journal_hold(state->journal, (struct live_records){.first = queue->settings_record});
    return true;
}

static bool trim(struct state *state)
{
    uint64_t gap = 0;
    if (!id_filters_allow_trim(state) || !history_allows_trim(state->history, &gap) ||
        !reserve(state, RECORD_PLAIN_BYTES_MAX + (gap ? EVENT_RECORD_BYTES_MAX / 2 : 0)))
        return false;
    if (gap)
        record_gap(state, gap);
    state_append(state,
                 &(struct record){.type = RECORD_CHECKPOINT, .checkpoint = &state->checkpoint});
    journal_trim(state->journal);
    return true;
}

bool compaction_run(struct state *state)
{
    enum activity before = begin_activity(state, ACTIVITY_COMPACTION);
    bool moved = false;
    size_t expected = 0;
    for (bool moving = true; moving && budget_take(&state->budget); moved = moved || moving) {
        record_ref ref = 0;
        struct text bytes = TEXT("");
        struct error err;
        enum scan_result result = journal_scan(state->journal, &ref, &bytes, &err);
        if (result == SCAN_FAILED)
            state->setup.log(LOG_LEVEL_ERROR, "compaction has stopped, and will try again: %s",
                             err.message);
        if (result == SCAN_FAILED || result == SCAN_IDLE)
            break;

        expected = expected > 1 ? expected - 1 : look_ahead(state, bytes);
        moving = result == SCAN_END ? trim(state) : copy_if_live(state, ref, bytes);
        if (!moving)
            retry_disk_later(state);
        else if (result == SCAN_RECORD)
            journal_scan_skip(state->journal, ref);
    }
    state->activity = before;
    return moved;
}
