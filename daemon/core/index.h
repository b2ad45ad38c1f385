#pragma once

#include "daemon/core/job.h"

enum { INDEX_SHARD_BITS = 12 };

/* Finds a job by its digest. It is many small tables that each grow and shrink alone, so that no
 * step is long however many jobs there are. Zeroed, it is empty. */
struct index {
    struct index_shard {
        struct index_slot *slots;
        uint32_t count, capacity;
    } shards[1 << INDEX_SHARD_BITS];
};

void index_deinit(struct index *index);

/* 0 when there is no such job. */
job_handle index_find(const struct index *index, const struct jobs *jobs, struct digest digest);
void index_add(struct index *index, struct memory *memory, struct digest digest, job_handle job);
void index_remove(struct index *index, struct memory *memory, struct digest digest, job_handle job);

/* Start loading the place where `digest` would be. */
void index_prefetch(const struct index *index, struct digest digest);

/* A little later: start loading the job that most likely has the digest, and return it. */
job_handle index_prefetch_job(const struct index *index, const struct jobs *jobs,
                              struct digest digest);

/* For each job, in no order. `visit` must not change the index. */
void index_each(const struct index *index, void (*visit)(void *context, job_handle job),
                void *context);
