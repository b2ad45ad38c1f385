#pragma once

/* A lease is one delivery, from its start until what became of it is in the journal. */

#include "daemon/core/job.h"
#include "daemon/core/list.h"

#include <stdatomic.h>

/* Each has this much room. Its holder may make it the first member of a struct of its own. */
enum { LEASE_BYTES = 120 };

struct lease {
    struct list in_list; /* its holder's, or one for leases that are ending */
    uint32_t handle;
    job_handle job; /* 0 once the job is gone */
    uint32_t attempt, attempts_max;
    atomic_bool *is_cancelled; /* of its webhook call, while that is under way; else NULL */
    /* The job has been cancelled, moved or replaced. What has its id now waits for this to end. */
    bool is_stale;
};

/* The job is no longer the lease's, so a request that has not gone out yet must not. */
static inline void lease_lose_job(struct lease *lease)
{
    lease->is_stale = true;
    if (lease->is_cancelled)
        *lease->is_cancelled = true;
}
