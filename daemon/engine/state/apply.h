#pragma once

/* Brings the jobs in memory into line with a record, the same way live and in a replay. */

#include "daemon/engine/state/lease.h"
#include "daemon/engine/state/state.h"

/* `old` is the job that has the record's digest now, or 0. */
job_handle apply_job(struct state *state, const struct record *record, record_ref ref,
                     bool has_progress, job_handle old);
void apply_status(struct state *state, const struct record *record, record_ref ref, job_handle job);
void apply_end(struct state *state, job_handle job);
struct queue *apply_queue(struct state *state, const struct record *record, record_ref ref);

/* Move a job between the states that are not stored: waiting, ready and leased. */
void shift_job(struct state *state, job_handle job, enum job_state job_state);
/* Its stale lease has ended, so it can be delivered again. */
void unblock_job(struct state *state, job_handle job);

/* NULL if it has none. */
struct lease *lease_of(struct state *state, job_handle job);

/* Never URLS_MIXED. */
uint64_t hash_url(struct text url);
