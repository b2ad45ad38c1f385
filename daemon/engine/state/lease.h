#pragma once

/* A lease is one delivery, from its start until what became of it is in the journal. */

#include "daemon/core/job.h"
#include "daemon/core/list.h"
#include "daemon/engine/state/state.h"

#include <stdatomic.h>

struct lease {
    struct digest delivery; /* its key among those that have receipts; else zero */
    struct list in_list;    /* its holder's, or one for leases that are ending */
    uint32_t handle;
    job_handle job; /* 0 once the job is gone */
    uint32_t attempt, attempts_max;
    int64_t backoff_us; /* if it fails, by the job's own backoff=; else 0 */
    /* Whose limits it counts against, even once it is stale. */
    struct queue *queue;
    struct group *group;       /* may be NULL */
    atomic_bool *is_cancelled; /* of its webhook call, while that is under way; else NULL */
    /* The job has been cancelled, moved or replaced. What has its id now waits for this to end. */
    bool is_stale;
    bool is_detached; /* no connection holds it: see detached.h */
};

/* The job is no longer the lease's, so a request that has not gone out yet must not. */
static inline void lease_lose_job(struct lease *lease)
{
    lease->is_stale = true;
    if (lease->is_cancelled)
        *lease->is_cancelled = true;
}

/* From `low` up to `high`. */
int64_t draw_wait_us(struct state *state, struct wait_range range);
/* Keep what its end will need of the job's options, which may be NULL. */
void lease_take_options(struct state *state, struct lease *lease,
                        const struct job_options *options);
/* Have it count against its job's group, if that has limits; and no longer. */
void lease_join_group(struct state *state, struct lease *lease);
void lease_leave_group(struct state *state, struct lease *lease);
