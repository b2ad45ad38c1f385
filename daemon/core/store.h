#pragma once

#include "daemon/core/group.h"
#include "daemon/core/index.h"
#include "daemon/core/queue.h"

/* Every job and queue. It must not move once it is set up. */
struct store {
    struct memory memory;
    struct jobs jobs;
    struct pool lanes;

    struct names queues;
    struct queue *recent; /* the last one found: commands come in runs for one queue */
    struct tally tally;
    size_t series_count;
    struct index index;
    struct groups groups;
};

void store_init(struct store *store, uint64_t seed);
/* Remove the queues first. */
void store_deinit(struct store *store);

/* NULL when there is none. */
struct queue *store_find_queue(struct store *store, struct text name);
struct queue *store_need_queue(struct store *store, struct text name);
/* Jobs that it still holds are left without a queue, which is right only at the very end. */
void store_remove_queue(struct store *store, struct queue *queue);
void store_set_settings(struct store *store, struct queue *queue, const struct settings *settings);

/* An empty destination gives the main lane. */
struct lane *store_need_lane(struct store *store, struct queue *queue, struct text destination);
void store_remove_lane(struct store *store, struct lane *lane);

/* A new job is in no order until it has a status and is linked. */
job_handle store_add_job(struct store *store, struct digest digest, struct lane *lane);
/* Between the two, if it has a group. `name` is the keyed digest of that. */
void store_label_job(struct store *store, job_handle job, struct digest name);
/* Put a job in the orders for its state, and count it. Neither that nor its lease may change until
 * it is unlinked. */
void store_link_job(struct store *store, job_handle job);
/* Undo store_link_job and store_set_deadline. */
void store_unlink_job(struct store *store, job_handle job);
/* The job must have been unlinked. */
void store_remove_job(struct store *store, job_handle job);

/* Make an unlinked job as new, in `lane`, with its handle, its lease and its place in the index. */
void store_renew_job(struct store *store, job_handle job, struct lane *lane);

/* File a linked job under a steady time: when it expires or, if it has ended, when it did.
 * 0 takes it out again. */
void store_set_deadline(struct store *store, job_handle job, int64_t deadline);

static inline void store_count_many(struct store *store, struct queue *queue, enum counter counter,
                                    uint64_t count)
{
    queue->tally.counters[counter] += count;
    store->tally.counters[counter] += count;
}

static inline void store_count(struct store *store, struct queue *queue, enum counter counter)
{
    store_count_many(store, queue, counter, 1);
}

static inline struct lane *store_lane_of(const struct store *store, const struct job *job)
{
    const struct label *label = job_label(&store->jobs, job);
    return pool_at(&store->lanes, label ? label->lane : job->lane);
}
