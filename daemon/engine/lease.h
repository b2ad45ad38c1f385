#pragma once

/* A lease is one delivery, from its start until what became of it is in the journal. */

#include "daemon/engine/breaker.h"
#include "daemon/engine/state.h"

struct ending {
    enum ending_kind {
        ENDING_DONE,
        ENDING_RELEASED, /* costs no attempt */
        ENDING_LAPSED,   /* no answer came */
        ENDING_FAILED,   /* try again after the backoff, or after `retry.us` if that is longer */
        ENDING_DEFERRED, /* try again at `retry` */
        ENDING_FATAL,
    } kind;
    struct instant retry;
    struct text error;
};

/* An ending with an error keeps that text, so it takes room and frees none. */
static inline enum journal_use ending_use(const struct ending *ending)
{
    return ending->error.size ? USE_CHANGE : USE_ENDING;
}

struct lease {
    struct list in_list; /* its session's, the engine's calls, or one for leases that are ending */
    uint32_t handle;
    job_handle job; /* 0 once the job has been cancelled, moved or replaced */
    uint32_t attempt, attempts_max;
    struct permit *permit; /* while its webhook call is under way, else NULL */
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
    lease->job = 0;
    if (lease->permit)
        lease->permit->is_cancelled = true;
}

/* `attempts_max` is the job's own setting, or 0. */
struct lease *lease_begin(struct engine *engine, job_handle job, uint32_t attempts_max);

/* The queue of the lease's job; NULL when it has none. */
struct queue *lease_queue(const struct engine *engine, const struct lease *lease);

/* Record the ending and free the lease. The caller has reserved room for a change with the
 * error, and has seen that the queue is not frozen. */
void lease_end(struct engine *engine, struct lease *lease, const struct ending *ending);

/* The same, as soon as those conditions hold. */
void lease_end_soon(struct engine *engine, struct lease *lease, const struct ending *ending);
void leases_run(struct engine *engine);

/* At the very end: free what the ending leases in `list` own. */
void leases_discard(struct list *list);
