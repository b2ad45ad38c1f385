#pragma once

/* How a lease begins and ends, and what each ending does to its job: done, a retry, or death. */

#include "daemon/engine/state/lease.h"
#include "daemon/engine/state/state.h"

struct ending {
    enum ending_kind {
        ENDING_DONE,
        ENDING_RELEASED, /* costs no attempt; it is ready again at `retry`, if that is set */
        ENDING_LAPSED,   /* no answer came */
        /* Likewise, but that may be another job's fault, so it is never the last attempt. */
        ENDING_HELD_UP,   /* it may have waited behind a job whose lease ran out */
        ENDING_ABANDONED, /* its connection was lost with several */
        ENDING_FAILED,    /* try again after the backoff, or after `retry.us` if that is longer */
        ENDING_DEFERRED,  /* try again at `retry` */
        ENDING_FATAL,
    } kind;
    struct instant retry;
    struct text error;
    struct {
        uint32_t status, took_us;
    } call; /* of a webhook */
};

/* `options` are the job's, or NULL. */
struct lease *lease_begin(struct state *state, job_handle job, const struct job_options *options);
uint32_t lease_attempts_max(const struct lease *lease);

/* Do what must come before the lease can end, and add the room that this takes to `*size`. */
enum journal_answer lease_prepare_end(struct state *state, struct lease *lease,
                                      const struct ending *ending, size_t *size);

/* Record the ending and free the lease. The caller has prepared it, and reserved that room. */
void lease_end(struct state *state, struct lease *lease, const struct ending *ending);

/* The same, as soon as it can be done. */
void lease_end_soon(struct state *state, struct lease *lease, const struct ending *ending);
/* As lease_prepare_end, for a firing that is to end as done. */
enum journal_answer prepare_acknowledgement(struct state *state, job_handle job, size_t *size);
/* End a firing as done, for a delivery whose lease is over. The caller has reserved room. */
void acknowledge_late(struct state *state, job_handle job);
void leases_run(struct state *state);

/* At the very end: free what the ending leases own. */
void leases_discard(struct state *state);
