#pragma once

#include "daemon/core/job.h"

enum { INDEX_SHARD_BITS = 6 };

/* Finds a job, or a group, by its digest. It is many small tables that each split and merge alone,
 * so that no step is long however many jobs there are. Zeroed, it is empty. */
struct index {
    struct index_shard {
        /* By the first `depth` bits of a hash. A table of less depth has several entries. */
        struct table *tables;
        uint32_t count;
        uint8_t depth;
        uint8_t halvings; /* of its only table's size, while it has few jobs */
    } shards[1 << INDEX_SHARD_BITS];
};

void index_deinit(struct index *index);

/* 0 when there is no such job. Each of `items` starts with its digest. */
job_handle index_find(const struct index *index, const struct pool *items, struct digest digest);
void index_add(struct index *index, struct memory *memory, struct digest digest, job_handle job);
void index_remove(struct index *index, struct memory *memory, struct digest digest, job_handle job);

/* Start loading the digests' places in the index and, with the second, their jobs. Asking for many
 * in a row turns many waits for memory into one. */
void index_prefetch(const struct index *index, const struct digest *digests, size_t count);
void index_prefetch_jobs(const struct index *index, const struct jobs *jobs,
                         const struct digest *digests, size_t count);

void index_each(const struct index *index, void (*visit)(void *context, job_handle job),
                void *context);
