#pragma once

#include "daemon/core/job.h"

struct key {
    int64_t time;
    uint64_t sequence;
};

#define KEY_FIRST ((struct key){LONG_AGO, 0})

static inline bool key_before(struct key a, struct key b)
{
    /* Arithmetic, not logic, so that there is no branch. */
    return (a.time < b.time) + (a.time == b.time) * (a.sequence < b.sequence);
}

/* Jobs in exact (time, sequence) order, in about five bytes each: a B+tree of handles.
 * A job's key must not change while it is in one. Zeroed, it is empty. */
struct order {
    void *root;
    uint32_t count;
    uint8_t height;   /* levels of branches above the leaves */
    bool by_deadline; /* keyed by the detail's deadline, not the job's time */
};

struct key order_key(const struct order *order, const struct jobs *jobs, job_handle handle);

void order_deinit(struct order *order, struct jobs *jobs);
void order_add(struct order *order, struct jobs *jobs, job_handle job);
void order_remove(struct order *order, struct jobs *jobs, job_handle job);

/* 0 when it is empty. */
job_handle order_first(struct order *order, const struct jobs *jobs);

/* Copy out up to `count_max` jobs with keys after `after`, in order; returns how many. */
size_t order_after(struct order *order, const struct jobs *jobs, struct key after, job_handle *out,
                   size_t count_max);

/* How many jobs have a time that is not after `time`. */
size_t order_count_until(struct order *order, const struct jobs *jobs, int64_t time);

/* Start loading what an add at this time, or the removal of this job, will need. */
void order_prefetch_add(const struct order *order, int64_t time);
void order_prefetch_remove(const struct order *order, const struct job *job);
