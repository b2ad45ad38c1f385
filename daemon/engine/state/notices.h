#pragma once

/* A notice tells a queue's `on-dead` queue that a firing has failed for good. It is owed from the
 * batch of that failure until a job for it is stored there, and is a live record meanwhile.
 *
 * In `state->notices` it is fresh, then sent, and then stored or refused. Refused ones are retried
 * after a pause, behind all fresh ones. */

#include "daemon/engine/api/notice.h"
#include "daemon/engine/state/state.h"

/* The most that one takes in the journal, beside its error. */
size_t notice_bytes_max(const struct queue *queue);
/* Keep that much of the journal for each of the queue's jobs. */
void promise_notices(struct state *state, struct queue *queue);

/* Before the change, and after prepare_failure. */
void owe_notice(struct state *state, job_handle job, const struct job_status *status,
                struct job_event event);

void apply_notice(struct state *state, const struct record *record, record_ref ref);
/* For compaction. False if it must wait for the disk. */
bool copy_notice_if_owed(struct state *state, const struct record *record, record_ref ref);

/* As engine_take_notice and engine_notice_answered. */
bool notices_take(struct state *state, struct notice_job *job);
void notices_answered(struct state *state, bool is_stored);

/* Record which are owed no more. */
void notices_run(struct state *state);
bool notices_have_work(const struct state *state);

/* At the very end. */
void notices_discard(struct state *state);
