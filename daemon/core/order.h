#pragma once

#include "daemon/core/job.h"

#define KEY_FIRST ((struct key){LONG_AGO, 0})

static inline bool key_before(struct key a, struct key b)
{
    /* Arithmetic, not logic, so that there is no branch. */
    return (a.time < b.time) + (a.time == b.time) * (a.sequence < b.sequence);
}

enum order_by { BY_TIME, BY_DEADLINE, BY_GROUP };

/* Jobs in exact (time, sequence) order, in about five bytes each: a B+tree of handles.
 * A job's key must be unlike any other, and not change while it is in one. Zeroed, it is empty. It
 * must not move. */
struct order {
    void *root;
    uint32_t count;
    uint8_t height; /* levels of branches above the leaves */
    bool is_behind; /* some changes to it are still among the jobs' `changes` */
    uint8_t by;     /* enum order_by: what stands for the time in its keys */
};

static inline struct key order_key(const struct order *order, const struct jobs *jobs,
                                   job_handle handle)
{
    const struct job *job = job_at(jobs, handle);
    if (order->by == BY_TIME)
        return (struct key){job->time, job->sequence};
    const struct label *label = order->by == BY_GROUP ? job_label(jobs, job) : NULL;
    const struct detail *detail = label ? NULL : job_detail(jobs, job);
    return (struct key){label    ? (int64_t)label->digest.high
                        : detail ? detail->deadline
                                 : 0,
                        job->sequence};
}

void order_deinit(struct order *order, struct jobs *jobs);
void order_add(struct order *order, struct jobs *jobs, job_handle job);
void order_remove(struct order *order, struct jobs *jobs, job_handle job);

/* 0 when it is empty. */
job_handle order_first(struct order *order, struct jobs *jobs);

/* Copy out up to `count_max` jobs with keys after `after`, in order; returns how many. */
size_t order_after(struct order *order, struct jobs *jobs, struct key after, job_handle *out,
                   size_t count_max);

/* How many jobs have a time that is not after `time`. */
size_t order_count_until(struct order *order, struct jobs *jobs, int64_t time);
