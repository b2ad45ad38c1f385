#include "daemon/engine/state/changes.h"

#include "daemon/engine/state/apply.h"
#include "protocol/names.h"

/* A job is leaving its place in the order. Until that is durable a crash could bring it back, so
 * no later job may go out before it. Call this after the append. */
static void hold_place(struct state *state, struct queue *queue, struct job left)
{
    if (left.state <= STATE_READY)
        hold_until_durable(state, queue, steady_key(&left, state->checkpoint.offset).time);
}

void mark_as_started(struct state *state, job_handle job)
{
    struct record record = {.type = RECORD_STATUS,
                            .digest = state_job(state, job)->digest,
                            .status = status_of(state, job)};
    if (firing_has_started(&record.status.progress))
        return;
    record.status.progress.has_started = true;
    enum activity before = begin_activity(state, ACTIVITY_START);
    apply_status(state, &record, state_append(state, &record), job);
    state->activity = before;
}

/* After a crash, a strictly ordered group goes on with its earliest job. If this job has come ahead
 * of the one that is leased, the journal must say that that one holds the group. */
static job_handle keep_holder(struct state *state, job_handle job)
{
    const struct group *group = state_group_of(state, job);
    if (!group || !group->last_lease || !settings_order_groups(&group->queue->settings))
        return job;
    const struct lease *lease = pool_at(&state->leases, group->last_lease);
    if (!lease->is_stale && lease_of(state, lease->job) &&
        key_before(key_of(state, job), key_of(state, lease->job)))
        mark_as_started(state, lease->job);
    return job;
}

job_handle put_job(struct state *state, const struct record *record, job_handle old)
{
    record_ref ref = state_append(state, record);
    uint64_t batch = journal_last_batch(state->journal);
    if (state->unsynced[batch % 2].batch != batch) {
        state->unsynced[batch % 2].batch = batch;
        state->unsynced[batch % 2].sequence = record->status.sequence;
    }
    if (old)
        hold_place(state, state_lane_of(state, old)->queue, *state_job(state, old));
    return keep_holder(
        state, apply_job(state, record, ref, !progress_is_blank(&record->status.progress), old));
}

job_handle rewrite_job(struct state *state, job_handle job, const struct record *record)
{
    record_ref ref = state_append(state, record);
    struct lease *lease = lease_of(state, job);
    if (lease)
        lease_take_options(state, lease, record->job.options);
    if (state_job(state, job)->state <= STATE_LEASED)
        hold_until_durable(state, state_lane_of(state, job)->queue,
                           steady_key(state_job(state, job), state->checkpoint.offset).time);
    return keep_holder(
        state, apply_job(state, record, ref, !progress_is_blank(&record->status.progress), job));
}

void change_job(struct state *state, job_handle job, const struct job_status *status,
                enum last_error_change change, struct text error)
{
    struct record record = {
        .type = RECORD_STATUS,
        .digest = state_job(state, job)->digest,
        .status = *status,
        .last_error = {change, error},
    };
    struct progress *progress = &record.status.progress;
    if (change == LAST_ERROR_SET &&
        !(error.size && journal_may_grow(state->journal, record_bytes_max(&record))))
        record.last_error.change = LAST_ERROR_CLEAR;
    if (change != LAST_ERROR_KEEP)
        progress->error_is_lost = record.last_error.change != change;
    /* The sweep that recorded its lease has yet to begin, or it would have come to the job first.
     */
    if (progress->was_leased && status->state != STATE_LEASED) {
        progress->was_leased = false;
        progress->sweep = 0;
    }
    apply_status(state, &record, state_append(state, &record), job);
    keep_holder(state, job);
}

void hold_until_durable(struct state *state, struct queue *queue, int64_t steady)
{
    uint64_t batch = journal_last_batch(state->journal);
    struct unsynced *unsynced = &queue->unsynced[batch % 2];
    if (unsynced->batch != batch || steady < unsynced->earliest)
        *unsynced = (struct unsynced){batch, steady};
}

void forget_job(struct state *state, job_handle job)
{
    struct record record;
    record.type = RECORD_END;
    record.digest = state_job(state, job)->digest;
    state_append(state, &record);
    apply_end(state, job);
}

static void status_stop(struct job_status *status, enum job_state job_state, int64_t at)
{
    status->time = status_due(status);
    status->progress.retrying = status->progress.has_started = false;
    status->state = job_state;
    if (state_has_ended(job_state))
        status->progress.since = at;
}

void stop_job(struct state *state, job_handle job, struct job_status *status,
              enum job_state job_state, struct text error)
{
    status_stop(status, job_state, steady_now(state));
    change_job(state, job, status, error.size ? LAST_ERROR_SET : LAST_ERROR_KEEP, error);
}

void end_job(struct state *state, job_handle job, enum job_state job_state)
{
    log_step(state, job, TEXT(""), state_name(job_state));
    struct queue *queue = state_lane_of(state, job)->queue;
    struct job left = *state_job(state, job);
    if (is_retained(state, job)) {
        struct job_status status = status_of(state, job);
        stop_job(state, job, &status, job_state, TEXT(""));
    } else {
        forget_job(state, job);
    }
    hold_place(state, queue, left);
}

void purge_job(struct state *state, job_handle job, struct text id, int64_t at)
{
    record_change(state, job, EVENT_PURGED, id, NULL);
    if (!is_retained(state, job) || !id.size) {
        end_job(state, job, STATE_PURGED);
        return;
    }
    log_step(state, job, id, state_name(STATE_PURGED));
    struct record record = {.type = RECORD_JOB,
                            .digest = state_job(state, job)->digest,
                            .status = status_of(state, job),
                            .queue = state_lane_of(state, job)->queue->name.text,
                            .job = {.id = id, .payload = TEXT("")}};
    status_stop(&record.status, STATE_PURGED, at);
    record.status.progress.error_is_lost = false;
    rewrite_job(state, job, &record);
}

void refire_job(struct state *state, job_handle job, struct job_status *status, struct instant time,
                enum last_error_change change, struct text error)
{
    status->progress = (struct progress){
        .firing = status->progress.firing + status->late,
        .failed_firings = status->progress.failed_firings,
        .fired = status->progress.fired,
        .sweep = status->progress.sweep,
        .was_leased = status->progress.was_leased,
        .error_is_lost = status->progress.error_is_lost,
        .since =
            time.clock == WALL_CLOCK && time.us < state->now[WALL_CLOCK] ? steady_now(state) : 0,
    };
    status->time = time;
    status->state = STATE_WAITING;
    log_step(state, job, TEXT(""), "has a new time");
    struct queue *queue = state_lane_of(state, job)->queue;
    struct job left = *state_job(state, job);
    change_job(state, job, status, change, error);
    hold_place(state, queue, left);
    hold_until_durable(state, queue, as_steady(state, time));
}

void revive_job(struct state *state, job_handle job, int64_t at)
{
    record_change(state, job, EVENT_REVIVED, TEXT(""), NULL);
    struct job_status status = status_of(state, job);
    status.progress.attempts = 0;
    status.progress.lapsed = status.progress.is_suspect = false;
    log_step(state, job, TEXT(""), "revived");
    status.progress.since = at;
    status.state = STATE_WAITING;
    /* It joins its group behind all that are due by then. */
    if (state_job(state, job)->has_label &&
        settings_order_groups(&state_lane_of(state, job)->queue->settings))
        status_set_retry(&status, (struct instant){at + 1, STEADY_CLOCK});
    change_job(state, job, &status, LAST_ERROR_KEEP, TEXT(""));
    hold_until_durable(state, state_lane_of(state, job)->queue, as_steady(state, status.time));
}

void change_queue(struct state *state, const struct record *record)
{
    apply_queue(state, record, state_append(state, record));
}
