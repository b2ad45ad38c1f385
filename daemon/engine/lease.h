#pragma once

/* A lease is one delivery, from its start until what became of it is in the journal. */

#include "daemon/engine/breaker.h"
#include "daemon/engine/state.h"

struct ending {
    enum ending_kind {
        ENDING_DONE,
        ENDING_RELEASED, /* costs no attempt */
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
};

struct lease {
    struct list in_list; /* its session's, the engine's calls, or one for leases that are ending */
    uint32_t handle;
    job_handle job; /* 0 once the job is gone */
    uint32_t attempt, attempts_max;
    struct permit *permit; /* while its webhook call is under way, else NULL */
    /* The job has been cancelled, moved or replaced. What has its id now waits for this to end. */
    bool is_stale;
    bool is_extended; /* as its answer may have come in time, and not been read */
    union {
        struct {
            struct subscription *subscription;
            uint64_t tag;
            struct lease *same_bucket;
            struct timer timer;
        };
        struct {
            struct circuit *circuit;
            struct breaker_call in_breaker;
            bool has_circuits_url;
        } call;
        struct ending ending; /* owns its error */
    };
};

/* The job is no longer the lease's, so a request that has not gone out yet must not. */
static inline void lease_lose_job(struct lease *lease)
{
    lease->is_stale = true;
    if (lease->permit)
        lease->permit->is_cancelled = true;
}

/* `attempts_max` is the job's own setting, or 0. */
struct lease *lease_begin(struct engine *engine, job_handle job, uint32_t attempts_max);

/* Do what must come before the lease can end, and add the room that this takes to `*size`. */
enum journal_answer lease_prepare_end(struct engine *engine, struct lease *lease,
                                      const struct ending *ending, size_t *size);

/* Record the ending and free the lease. The caller has prepared it, and reserved that room. */
void lease_end(struct engine *engine, struct lease *lease, const struct ending *ending);

/* The same, as soon as it can be done. */
void lease_end_soon(struct engine *engine, struct lease *lease, const struct ending *ending);
void leases_run(struct engine *engine);

/* At the very end: free what the ending leases in `list` own. */
void leases_discard(struct list *list);
