#include "daemon/engine/state/attempts.h"

#include "daemon/engine/state/apply.h"
#include "daemon/engine/state/firing.h"
#include "daemon/engine/state/receipt.h"
#include "daemon/engine/state/series.h"
#include "daemon/engine/state/sweep.h"

#include <stdlib.h>

struct ending_lease {
    struct lease lease;
    struct ending ending; /* owns its error */
};
static_assert(sizeof(struct ending_lease) <= LEASE_BYTES, "it is made in a lease's place");

struct lease *lease_begin(struct state *state, job_handle job, const struct job_options *options)
{
    const struct job *ready = state_job(state, job);
    assert(ready->state == STATE_READY && ready->time <= state->now[ready->clock]);
    assert(!lease_of(state, job) && state->phase == ENGINE_RUNNING);
    uint32_t handle = pool_take(&state->leases);
    struct lease *lease = pool_at(&state->leases, handle);
    const struct detail *detail = state_detail(state, job);
    *lease = (struct lease){
        .handle = handle,
        .job = job,
        .attempt = (detail ? detail->progress.attempts : 0) + 1,
        .queue = state_lane_of(state, job)->queue,
    };
    lease->queue->lease_count++;
    lease_take_options(state, lease, options);
    lease_join_group(state, lease);
    shift_job(state, job, STATE_LEASED);
    state_job(state, job)->late = true;
    *job_lease(&state->store.jobs, state_job(state, job)) = handle;
    return lease;
}

uint32_t lease_attempts_max(const struct lease *lease)
{
    return (uint32_t)setting_or(lease->attempts_max,
                                setting_or(lease->queue->settings.attempts, ATTEMPTS_DEFAULT));
}

static bool is_last_attempt(const struct lease *lease)
{
    return lease->attempt >= lease_attempts_max(lease);
}

static struct instant retry_time(struct state *state, const struct lease *lease,
                                 const struct ending *ending)
{
    if (ending->kind == ENDING_DEFERRED)
        return ending->retry;
    int64_t wait =
        lease->backoff_us
            ? lease->backoff_us
            : draw_wait_us(state, backoff_range(&lease->queue->settings, TEXT(""), lease->attempt));
    return (struct instant){steady_now(state) + later(wait, ending->retry.us), STEADY_CLOCK};
}

static bool comes_after_next_firing(const struct state *state, job_handle job,
                                    const struct job_status *status, struct instant retry)
{
    const struct detail *detail = state_detail(state, job);
    if (!detail || !detail->series || detail->series->missed == MISSED_ALL)
        return false;
    struct instant next = series_next(state, detail->series, status_due(status), false);
    return series_includes(state, detail->series, next, status->progress.fired + 1) &&
           as_steady(state, retry) >= as_steady(state, next);
}

static void record_attempt(struct state *state, job_handle job, uint32_t attempt,
                           const struct job_status *status, const struct ending *ending,
                           const struct instant *retry)
{
    if (!keeps_history(state))
        return;
    struct job_event event = event_of(
        state, ending->kind == ENDING_DONE ? EVENT_DONE : EVENT_FAILED, status_due(status));
    event.attempt = attempt;
    event.next_us = retry ? later(as_wall(state, *retry), state->now[WALL_CLOCK]) : 0;
    event.status = ending->call.status;
    event.took_us = ending->call.took_us;
    event.error = ending->error;
    record_event(state, job, &event);
}

static void fail(struct state *state, const struct lease *lease, struct job_status *status,
                 const struct ending *ending)
{
    struct progress *progress = &status->progress;
    enum ending_kind kind = ending->kind;
    bool is_unanswered = kind >= ENDING_LAPSED && kind <= ENDING_ABANDONED;
    bool is_last = kind == ENDING_FATAL || is_last_attempt(lease);
    if (is_last && is_unanswered && kind != ENDING_LAPSED) {
        progress->attempts--;
        is_last = false;
    }
    /* The first lapse is most likely the subscriber's fault, so the job keeps its place. */
    bool keeps_place = kind == ENDING_ABANDONED || (is_unanswered && !progress->lapsed);
    struct instant retry = keeps_place ? status->time : retry_time(state, lease, ending);
    is_last |= !keeps_place && comes_after_next_firing(state, lease->job, status, retry);
    record_attempt(state, lease->job, lease->attempt, status, ending, is_last ? NULL : &retry);
    if (is_last) {
        end_firing(state, lease->job, status, STATE_DEAD, ending->error);
        return;
    }
    if (!keeps_place)
        status_set_retry(status, retry);
    progress->is_suspect =
        kind == ENDING_ABANDONED ? progress->lapsed : is_unanswered && progress->is_suspect;
    progress->lapsed |= is_unanswered;
    store_count(&state->store, lease->queue, COUNTER_RETRIED);
    log_step(state, lease->job, TEXT(""), "failed, and will be retried");
    /* An UPDATE that is not durable yet holds the job only at the time that it had. */
    bool goes_back = as_steady(state, retry) < key_of(state, lease->job).time;
    change_job(state, lease->job, status, LAST_ERROR_SET, ending->error);
    if (goes_back)
        hold_until_durable(state, lease->queue, as_steady(state, retry));
}

static void settle(struct state *state, const struct lease *lease, const struct ending *ending)
{
    struct job_status status = status_of(state, lease->job);
    status.state = STATE_WAITING;
    /* Only where it matters, as it costs the job a detail. */
    status.progress.has_started |= state_job(state, lease->job)->has_label;
    if (ending->kind == ENDING_RELEASED) {
        if (ending->retry.us)
            status_set_retry(&status, ending->retry);
        log_step(state, lease->job, TEXT(""), "released");
        change_job(state, lease->job, &status, LAST_ERROR_KEEP, TEXT(""));
        return;
    }
    status.progress.attempts = lease->attempt;
    if (ending->kind == ENDING_DONE) {
        store_count(&state->store, lease->queue, COUNTER_ACKED);
        record_attempt(state, lease->job, lease->attempt, &status, ending, NULL);
        end_firing(state, lease->job, &status, STATE_DONE, TEXT(""));
    } else {
        fail(state, lease, &status, ending);
    }
}

void acknowledge_late(struct state *state, job_handle job)
{
    struct queue *queue = state_lane_of(state, job)->queue;
    int64_t time = key_of(state, job).time;
    struct job_status status = status_of(state, job);
    status.late = true;
    status.progress.attempts = (uint32_t)later(1, status.progress.attempts);
    store_count(&state->store, queue, COUNTER_ACKED);
    record_attempt(state, job, status.progress.attempts, &status,
                   &(struct ending){.kind = ENDING_DONE}, NULL);
    end_firing(state, job, &status, STATE_DONE, TEXT(""));
    /* It may have been next, and a crash would bring it back. */
    hold_until_durable(state, queue, time);
}

enum journal_answer prepare_acknowledgement(struct state *state, job_handle job, size_t *size)
{
    *size += JOB_CHANGE_BYTES_MAX;
    enum journal_answer answer =
        series_is_stuck(state, job) ? prepare_failure(state, job, TEXT(""), size) : JOURNAL_YES;
    /* Only thousands of such series in one command can come to that. */
    return *size > JOURNAL_RESERVED_BYTES_MAX ? JOURNAL_NO : answer;
}

enum journal_answer lease_prepare_end(struct state *state, struct lease *lease,
                                      const struct ending *ending, size_t *size)
{
    enum journal_answer answer =
        lease->is_stale ? JOURNAL_YES : sweep_job(state, lease->job, TEXT(""));
    if (answer != JOURNAL_YES || lease->is_stale)
        return answer;
    if (ending->kind == ENDING_DONE)
        return prepare_acknowledgement(state, lease->job, size);
    *size += JOB_CHANGE_BYTES_MAX + 2 * ending->error.size;
    const struct detail *detail = state_detail(state, lease->job);
    bool may_be_last =
        ending->kind == ENDING_FATAL || is_last_attempt(lease) || (detail && detail->series);
    return ending->kind != ENDING_RELEASED && may_be_last
               ? prepare_failure(state, lease->job, ending->error, size)
               : JOURNAL_YES;
}

void lease_end(struct state *state, struct lease *lease, const struct ending *ending)
{
    assert(!lease->job || lease_of(state, lease->job) == lease);
    if (!lease->is_stale) {
        assert(state_job(state, lease->job)->state == STATE_LEASED);
        *job_lease(&state->store.jobs, state_job(state, lease->job)) = 0;
        settle(state, lease, ending);
    } else if (lease->job) {
        unblock_job(state, lease->job);
    }
    receipt_detach(state, lease);
    lease_leave_group(state, lease);
    lease->queue->lease_count--;
    touch_lane(state, lease->queue->main);
    list_remove(&lease->in_list);
    pool_give(&state->leases, lease->handle);
}

void lease_end_soon(struct state *state, struct lease *lease, const struct ending *ending)
{
    if (!lease->is_stale)
        OBSERVE(state, lease_ending, state_job(state, lease->job)->digest, ending);
    receipt_detach(state, lease);
    struct ending *kept = &((struct ending_lease *)lease)->ending;
    *kept = *ending;
    kept->error.data =
        ending->error.size ? memory_string(&state->store.memory, ending->error) : NULL;
    list_append(&state->ending_leases, &lease->in_list);
}

void leases_run(struct state *state)
{
    for (struct list *node;
         budget_take(&state->budget) && (node = list_first(&state->ending_leases));) {
        struct lease *lease = OWNER(node, struct lease, in_list);
        struct ending ending = ((struct ending_lease *)lease)->ending;
        size_t size = 0;
        enum journal_answer room = lease_prepare_end(state, lease, &ending, &size);
        if (room != JOURNAL_YES) {
            wait_for_disk(state, &state->on_disk.leases, node);
        } else if (size && journal_reserve(state->journal, size, USE_STATUS) != JOURNAL_YES) {
            list_splice(&state->on_disk.leases, &state->ending_leases);
            retry_disk_later(state);
        } else {
            lease_end(state, lease, &ending);
            free((char *)ending.error.data);
        }
    }
}

void leases_discard(struct state *state)
{
    list_splice(&state->ending_leases, &state->on_disk.leases);
    LIST_EACH (node, &state->ending_leases)
        free((char *)OWNER(node, struct ending_lease, lease.in_list)->ending.error.data);
}
