#pragma once

/* Finding a job, and reading what is known of it. */

#include "daemon/engine/state/state.h"

struct digest digest_of(const struct state *state, struct text queue, struct text id);

static inline struct digest digest_of_group(const struct state *state, struct text name)
{
    return digest_of(state, TEXT(""), name);
}

static inline struct key key_of(const struct state *state, job_handle job)
{
    return steady_key(state_job(state, job), state->checkpoint.offset);
}

/* Only its time tells a waiting job from a ready one. */
static inline enum job_state present_state(const struct state *state, job_handle job)
{
    const struct job *held = state_job(state, job);
    return held->state > STATE_READY               ? held->state
           : held->time <= state->now[held->clock] ? STATE_READY
                                                   : STATE_WAITING;
}

static inline job_handle find_job(const struct state *state, struct digest digest)
{
    return index_find(&state->store.index, &state->store.jobs.records, digest);
}

/* Start loading the jobs with these digests. */
void prefetch_jobs(const struct state *state, const struct digest *digests, size_t count);
/* Start loading what forgetting these jobs will need. */
void prefetch_endings(const struct state *state, const job_handle *jobs, size_t count);

/* The status to start a change from. */
struct job_status status_of(const struct state *state, job_handle job);
struct live_records records_of_job(const struct state *state, job_handle job);

/* Steady times: when missed=skip drops the firing, or 0; when that happens or it expires, or 0; and
 * from when a ready one could have been delivered. */
int64_t skip_time_of(const struct state *state, job_handle job);
int64_t expiry_of(const struct state *state, job_handle job);
int64_t ready_since(const struct state *state, job_handle job);

enum { ERROR_TEXT_BYTES_MAX = REASON_BYTES_MAX };

/* As journal_read, with each failure logged. */
enum retrieval read_record(struct state *state, record_ref ref, enum record_check check,
                           struct decoded *decoded, struct error *err);
/* Copy a job's last error into `room`. It is empty if it has none, or if that is damaged. */
enum retrieval read_last_error(struct state *state, job_handle job, char room[ERROR_TEXT_BYTES_MAX],
                               struct text *text, struct error *err);

/* At debug level. Only a PUT and a delivery know the id; the job's number ties the rest to them. */
void log_step(const struct state *state, job_handle job, struct text id, const char *step);
