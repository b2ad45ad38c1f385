#include "daemon/engine/state/firing.h"

#include "daemon/engine/state/notices.h"
#include "daemon/engine/state/series.h"
#include "protocol/names.h"

#define NO_NEXT_FIRING "the series has no next firing; is its time zone still installed?"

bool series_is_stuck(const struct state *state, job_handle job)
{
    const struct detail *detail = state_detail(state, job);
    if (!detail || !detail->series || detail->series->every_us)
        return false;
    struct job_status status = status_of(state, job);
    return series_next(state, detail->series, status_due(&status), false).us == NEVER;
}

enum journal_answer prepare_failure(struct state *state, job_handle job, struct text error,
                                    size_t *size)
{
    const struct queue *queue = state_lane_of(state, job)->queue;
    size_t error_size = MAX(error.size, sizeof NO_NEXT_FIRING);
    *size += EVENT_RECORD_BYTES_MAX + 2 * error_size - error.size;
    if (queue->settings.on_dead.size)
        *size += notice_bytes_max(queue) + error_size;
    struct decoded body;
    struct error err;
    enum retrieval read =
        journal_read(state->journal, state_job(state, job)->body, CHECK_HEAD, &body, &err);
    return read == RETRIEVAL_PENDING || (read == RETRIEVAL_FAILED && queue->settings.on_dead.size)
               ? JOURNAL_LATER
               : JOURNAL_YES;
}

/* `next` is the series' next firing, or NULL. */
static void record_failure(struct state *state, job_handle job, const struct job_status *status,
                           enum job_state job_state, struct text error, const struct instant *next)
{
    struct job_event event =
        event_of(state, job_state == STATE_DEAD ? EVENT_DEAD : EVENT_EXPIRED, status_due(status));
    event.attempt = status->progress.attempts;
    event.next_us = next ? as_wall(state, *next) : 0;
    event.error = job_state == STATE_DEAD ? error : TEXT("");
    if (keeps_history(state))
        record_event(state, job, &event);
    if (state_lane_of(state, job)->queue->settings.on_dead.size)
        owe_notice(state, job, status, event);
}

/* `first` is the first of them. */
static void record_skipped(struct state *state, job_handle job, struct instant first,
                           uint64_t count)
{
    store_count_many(&state->store, state_lane_of(state, job)->queue, COUNTER_SKIPPED_FIRINGS,
                     count);
    if (!keeps_history(state))
        return;
    struct job_event event = event_of(state, EVENT_SKIPPED, first);
    event.count = (int64_t)count;
    record_event(state, job, &event);
}

static void report_failure(struct state *state, job_handle job, enum counter counter,
                           const char *what, struct text error)
{
    struct queue *queue = state_lane_of(state, job)->queue;
    store_count(&state->store, queue, counter);
    struct decoded body;
    struct error err;
    bool has_id = journal_read(state->journal, state_job(state, job)->body, CHECK_HEAD, &body,
                               &err) == RETRIEVAL_DONE;
    struct text id = has_id ? body.record.job.id : TEXT("a job");
    state->setup.log(LOG_LEVEL_WARNING, "%s%.*s of queue %.*s %s: %.*s", has_id ? "job " : "",
                     TEXT_ARGS(id), TEXT_ARGS(queue->name.text), what,
                     TEXT_ARGS(without_answers_body(error)));
}

static void end_last_firing(struct state *state, job_handle job, struct job_status *status,
                            enum job_state job_state, struct text error)
{
    if (job_state == STATE_DEAD || (job_state == STATE_EXPIRED && error.size))
        record_failure(state, job, status, job_state, error, NULL);
    if (job_state == STATE_DEAD) {
        report_failure(state, job, COUNTER_DIED, "is dead", error);
        stop_job(state, job, status, job_state, error);
    } else if (is_retained(state, job)) {
        stop_job(state, job, status, job_state, TEXT(""));
    } else {
        forget_job(state, job);
    }
}

static void end_firing_of_series(struct state *state, job_handle job, const struct series *series,
                                 struct job_status *status, enum job_state job_state,
                                 struct text error)
{
    bool was_skipped = job_state == STATE_EXPIRED && !error.size;
    struct instant due = status_due(status), next = series_next(state, series, due, was_skipped);
    uint32_t fired = (uint32_t)earlier(status->progress.fired + !was_skipped, FIRINGS_MAX);
    if (next.us == NEVER) {
        end_last_firing(state, job, status, STATE_DEAD, TEXT(NO_NEXT_FIRING));
        return;
    }
    bool goes_on = series_includes(state, series, next, fired);
    uint64_t skipped = !series->firings_max || fired < series->firings_max
                           ? was_skipped + series_count_between(state, series, due, next)
                           : 0;
    if (skipped)
        record_skipped(state, job, was_skipped ? due : series_after(state, series, due), skipped);
    /* A last firing that is dead can be revived, so it is not over. */
    if (goes_on || job_state != STATE_DEAD)
        status->progress.fired = fired;
    if (!goes_on) {
        end_last_firing(state, job, status, job_state, error);
        return;
    }
    if (job_state != STATE_DONE && !was_skipped) {
        record_failure(state, job, status, job_state, error, &next);
        status->progress.failed_firings++;
        report_failure(state, job, COUNTER_FAILED_FIRINGS, "has lost a firing", error);
    }
    refire_job(state, job, status, next, error.size ? LAST_ERROR_SET : LAST_ERROR_KEEP, error);
}

void end_firing(struct state *state, job_handle job, struct job_status *status,
                enum job_state job_state, struct text error)
{
    log_step(state, job, TEXT(""), state_name(job_state));
    const struct detail *detail = state_detail(state, job);
    if (detail && detail->series)
        end_firing_of_series(state, job, detail->series, status, job_state, error);
    else
        end_last_firing(state, job, status, job_state, error);
}
