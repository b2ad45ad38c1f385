#pragma once

/* Every stored change: a record is appended, then applied, by the code that also applies it in a
 * replay. The caller has reserved room for it. */

#include "daemon/engine/state.h"

/* The most that a change to one job appends, beside an error that the caller gives. */
enum { JOB_CHANGE_BYTES_MAX = RECORD_PLAIN_BYTES_MAX + 64 };

/* Start loading the jobs with these digests. */
void prefetch_jobs(const struct engine *engine, const struct digest *digests, size_t count);
/* Start loading what forgetting these jobs will need. */
void prefetch_endings(const struct engine *engine, const job_handle *jobs, size_t count);
void replay_record(struct engine *engine, const struct record *record, record_ref ref);

struct digest digest_of(const struct engine *engine, struct text queue, struct text id);

static inline job_handle find_job(const struct engine *engine, struct digest digest)
{
    return index_find(&engine->store.index, &engine->store.jobs, digest);
}

uint64_t take_sequence(struct engine *engine);

/* The status to start a change from. */
struct job_status status_of(const struct engine *engine, job_handle job);

/* `old` is the job that has the record's digest now, or 0. */
job_handle put_job(struct engine *engine, const struct record *record, job_handle old);

/* Give the job another body, and the record's status, with its sequence number as it is. */
job_handle rewrite_job(struct engine *engine, job_handle job, const struct record *record);

/* Unless the new state is `leased`, its lease goes stale. A waiting job whose time has come is made
 * ready. An error that the journal has no room for is noted as lost. */
void change_job(struct engine *engine, job_handle job, const struct job_status *status,
                enum note_change change, struct text note);

/* For a change that gives the job a time that a user asked for: hold its delivery until that is
 * durable. */
void hold_until_durable(struct engine *engine, struct queue *queue, int64_t steady);

/* End the job, as `state` if its queue retains such jobs. */
void end_job(struct engine *engine, job_handle job, enum job_state state);
void forget_job(struct engine *engine, job_handle job);

/* Start the job's next firing at `time`, with fresh attempts. */
void refire_job(struct engine *engine, job_handle job, struct job_status *status,
                struct instant time, enum note_change change, struct text note);
void revive_job(struct engine *engine, job_handle job, int64_t at);
/* As end_job, but a queue that retains it keeps no more than its id. */
void purge_job(struct engine *engine, job_handle job, struct text id, int64_t at);

/* The present firing is over, as `state`: done, dead or expired. A series goes on to its next. */
void end_firing(struct engine *engine, job_handle job, struct job_status *status,
                enum job_state state, struct text error);

void change_queue(struct engine *engine, const struct record *record);
/* Store the queue as it is, with its sweep. This one reserves its own room. */
enum journal_answer save_queue(struct engine *engine, struct queue *queue);

struct live_records records_of_job(const struct engine *engine, job_handle job);

/* Move a job between the states that are not stored: waiting, ready and leased. */
void shift_job(struct engine *engine, job_handle job, enum job_state state);
/* Its stale lease has ended, so it can be delivered again. */
void unblock_job(struct engine *engine, job_handle job);

enum { ERROR_TEXT_BYTES_MAX = REASON_BYTES_MAX };

/* As journal_read, with each failure logged. */
enum retrieval read_record(struct engine *engine, record_ref ref, enum record_check check,
                           struct decoded *decoded, struct refusal *refusal);
/* Copy a job's last error into `room`. It is empty if it has none, or if that is damaged. */
enum retrieval read_note(struct engine *engine, job_handle job, char room[ERROR_TEXT_BYTES_MAX],
                         struct text *text, struct refusal *refusal);

/* At debug level. Only a PUT and a delivery know the id; the job's number ties the rest to them. */
void log_step(const struct engine *engine, job_handle job, struct text id, const char *step);

/* The steady time at which the job expires, or 0. */
int64_t expiry_of(const struct engine *engine, job_handle job);

/* The steady time from which a ready job could have been delivered. */
int64_t ready_since(const struct engine *engine, job_handle job);
