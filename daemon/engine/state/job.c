#include "daemon/engine/state/job.h"

#include "daemon/engine/state/clock.h"
#include "daemon/engine/state/series.h"
#include "daemon/journal/digest.h"
#include "protocol/names.h"

struct digest digest_of(const struct state *state, struct text queue, struct text id)
{
    return digest_with_key(state->setup.storage->digest_key, queue, id);
}

void prefetch_jobs(const struct state *state, const struct digest *digests, size_t count)
{
    index_prefetch_jobs(&state->store.index, &state->store.jobs, digests, count);
}

void prefetch_endings(const struct state *state, const job_handle *jobs, size_t count)
{
    struct digest digests[WALK_STEP_MAX];
    assert(count <= WALK_STEP_MAX);
    for (size_t at = 0; at < count; at++)
        digests[at] = state_job(state, jobs[at])->digest;
    index_prefetch(&state->store.index, digests, count);
}

struct job_status status_of(const struct state *state, job_handle job)
{
    struct job_status status = job_status(&state->store.jobs, state_job(state, job));
    status.late = may_have_started(state, state_job(state, job));
    return status;
}

struct live_records records_of_job(const struct state *state, job_handle job)
{
    const struct job *held = state_job(state, job);
    const struct detail *detail = state_detail(state, job);
    struct live_records records = {held->body, detail ? detail->last_error : 0,
                                   held->body_has_progress ? 0 : RECORD_PROGRESS_BYTES};
    /* Compaction may have to wait for the last error, and then copies the job in a batch of its
     * own. */
    if (records.second)
        records.growth += batch_span(1);
    return records;
}

/* A time that was past when a job got it counts from then. */
static int64_t not_before_put(const struct state *state, job_handle job, struct instant time)
{
    const struct detail *detail = state_detail(state, job);
    int64_t put_at = (int64_t)state_job(state, job)->sequence / SEQUENCES_PER_US;
    return later(as_steady(state, time), later(put_at, detail ? detail->progress.since : 0));
}

int64_t ready_since(const struct state *state, job_handle job)
{
    const struct job *ready = state_job(state, job);
    return not_before_put(state, job, (struct instant){ready->time, ready->clock});
}

int64_t skip_time_of(const struct state *state, job_handle job)
{
    const struct detail *detail = state_detail(state, job);
    if (!detail || !detail->series || detail->series->missed != MISSED_SKIP ||
        firing_has_started(&detail->progress))
        return 0;
    struct job_status status = job_status(&state->store.jobs, state_job(state, job));
    return later(1, as_steady(state, status_due(&status)) + MISSED_AFTER_US);
}

int64_t expiry_of(const struct state *state, job_handle job)
{
    const struct detail *detail = state_detail(state, job);
    int64_t expires_us = setting_or(detail ? detail->expires_us : 0,
                                    state_lane_of(state, job)->queue->settings.expires_us);
    int64_t skip_time = detail ? skip_time_of(state, job) : 0;
    if (!expires_us)
        return skip_time;
    struct job_status status = job_status(&state->store.jobs, state_job(state, job));
    return earlier(setting_or(skip_time, NEVER),
                   not_before_put(state, job, status_due(&status)) + expires_us);
}

enum retrieval read_record(struct state *state, record_ref ref, enum record_check check,
                           struct decoded *decoded, struct error *err)
{
    enum retrieval result = journal_read(state->journal, ref, check, decoded, err);
    if (result > RETRIEVAL_PENDING)
        state->setup.log(LOG_LEVEL_ERROR, "%s", err->message);
    return result;
}

enum retrieval read_last_error(struct state *state, job_handle job, char room[ERROR_TEXT_BYTES_MAX],
                               struct text *text, struct error *err)
{
    *text = (struct text){room, 0};
    const struct detail *detail = state_detail(state, job);
    if (!detail || !detail->last_error)
        return RETRIEVAL_DONE;
    struct decoded decoded;
    enum retrieval result = read_record(state, detail->last_error, CHECK_ALL, &decoded, err);
    if (result == RETRIEVAL_DONE)
        text->size = (size_t)(text_put(room, text_cut(decoded.record.last_error.text,
                                                      ERROR_TEXT_BYTES_MAX)) -
                              room);
    return result == RETRIEVAL_DAMAGED ? RETRIEVAL_DONE : result;
}

void log_step(const struct state *state, job_handle job, struct text id, const char *step)
{
    if (state->setup.logs_steps)
        state->setup.log(LOG_LEVEL_DEBUG, "job %llx %s: queue %.*s%s%.*s",
                         (unsigned long long)state_job(state, job)->sequence, step,
                         TEXT_ARGS(state_lane_of(state, job)->queue->name.text),
                         id.size ? ", id " : "", TEXT_ARGS(id));
}
