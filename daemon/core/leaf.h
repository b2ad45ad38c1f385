#pragma once

/* The leaves of an order's tree. Keys live in the jobs, and each one looked at is a cache miss. So
 * a leaf takes new jobs at its end, unseen, and is sorted only when it is read. */

#include "daemon/core/order.h"

enum { LEAF_JOBS = 124 };

struct leaf {
    uint32_t handle; /* 0 unless it is from a pool */
    uint16_t count, capacity;
    uint16_t sorted; /* how many at the front are known to be in order */
    uint16_t start;  /* of its jobs in `room`; most leave from the front, and the rest stay put */
    job_handle room[];
};

static_assert(sizeof(struct leaf) + LEAF_JOBS * sizeof(job_handle) <= ORDER_LEAF_BYTES, "it fits");

static inline job_handle leaf_job(const struct leaf *leaf, size_t place)
{
    return leaf->room[leaf->start + place];
}

struct leaf *leaf_create(struct jobs *jobs);
void leaf_destroy(struct leaf *leaf, struct jobs *jobs);

/* A larger leaf in place of `old`, which may be NULL. Only a lone leaf is small, so that a queue
 * with few jobs costs little. */
struct leaf *leaf_grow(struct leaf *old, struct jobs *jobs);

/* It must have fewer jobs than its capacity. */
void leaf_add(struct leaf *leaf, job_handle job);

/* False if the job is not there. It looks at no key. */
bool leaf_remove(struct leaf *leaf, job_handle job);

/* Move all of `right`, whose keys are later, to the end of `left`. */
void leaf_merge(struct leaf *left, const struct leaf *right);

/* Move about the later half of a full leaf's jobs to an empty one. Returns the lowest key moved. */
struct key leaf_halve(struct leaf *left, struct leaf *right, const struct order *order,
                      const struct jobs *jobs);

/* Whether its jobs are in order, and all before `key`. It must have some. */
bool leaf_leads_up_to(struct leaf *leaf, const struct order *order, const struct jobs *jobs,
                      struct key key);

void leaf_sort(struct leaf *leaf, const struct order *order, const struct jobs *jobs);

/* Sort it, and count its jobs that are not after `key`. */
size_t leaf_rank(struct leaf *leaf, const struct order *order, const struct jobs *jobs,
                 struct key key);
