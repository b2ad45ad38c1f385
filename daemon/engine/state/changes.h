#pragma once

/* Every stored change: a record is appended, then applied. The caller has reserved room for it. */

#include "daemon/engine/state/events.h"
#include "daemon/engine/state/job.h"

/* The most that a change to one job appends, beside an error that the caller gives. That is
 * room for two statuses, as it may mark another job of its group as started, and have two events.
 */
enum { JOB_CHANGE_BYTES_MAX = RECORD_PLAIN_BYTES_MAX + 64 + 2 * EVENT_RECORD_BYTES_MAX };
static_assert(TAGS_MAX * JOB_CHANGE_BYTES_MAX <= JOURNAL_RESERVED_BYTES_MAX,
              "one ACK is one batch");

/* `old` is the job that has the record's digest now, or 0. */
job_handle put_job(struct state *state, const struct record *record, job_handle old);

/* Give the job another body, and the record's status, with its sequence number as it is. */
job_handle rewrite_job(struct state *state, job_handle job, const struct record *record);

/* Unless the new state is `leased`, its lease goes stale. A waiting job whose time has come is made
 * ready. An error that the journal has no room for is recorded as lost. */
void change_job(struct state *state, job_handle job, const struct job_status *status,
                enum last_error_change change, struct text error);

/* Store that a leased job's firing has started, which a lease alone does not. */
void mark_as_started(struct state *state, job_handle job);
/* For a change that gives the job a time that a user asked for: hold its delivery until that is
 * durable. */
void hold_until_durable(struct state *state, struct queue *queue, int64_t steady);

/* Keep the job as dead, or as one that has ended, at its firing's own due time. */
void stop_job(struct state *state, job_handle job, struct job_status *status,
              enum job_state job_state, struct text error);
void forget_job(struct state *state, job_handle job);
/* For a user: stop the job if its queue retains such jobs, and else forget it. */
void end_job(struct state *state, job_handle job, enum job_state job_state);
/* As end_job, but a queue that retains it keeps no more than its id. */
void purge_job(struct state *state, job_handle job, struct text id, int64_t at);

/* Start the job's next firing at `time`, with fresh attempts. */
void refire_job(struct state *state, job_handle job, struct job_status *status, struct instant time,
                enum last_error_change change, struct text error);
void revive_job(struct state *state, job_handle job, int64_t at);

void change_queue(struct state *state, const struct record *record);

static inline bool is_retained(const struct state *state, job_handle job)
{
    return state_lane_of(state, job)->queue->settings.retain_us != 0;
}
