#pragma once

/* The jobs of each group, and the groups that limits apply to. */

#include "daemon/core/index.h"
#include "daemon/core/queue.h"
#include "daemon/core/walk.h"

/* One group in one queue that limits its groups. It exists only while it has ready or started jobs
 * or a limit to remember, so a job that merely waits costs no more than its label. */
struct group {
    struct digest digest; /* as in its jobs' labels */
    struct queue *queue;
    struct order ready[CLOCK_COUNT];
    struct order ready_holders;
    uint32_t handle;
    uint32_t holders; /* its jobs that have started and are not over, or wait for a stale lease */
    uint32_t leases, last_lease;
    uint32_t lane; /* that it last had a turn in */
    bool has_lost_holder, is_resting;
    uint64_t batch;   /* that must be durable before its next job goes */
    int64_t spent_ns; /* when `group-rate` last allowed a job */
    struct list turn; /* in a lane's `groups`, or among its queue's resting ones */
    struct list in_changed;
};

struct groups {
    struct order labelled; /* every job that has a group: by group, queue and sequence number */
    size_t limited_labels; /* those in queues that limit their groups */
    struct pool pool;
    struct list changed;
    struct index index;
};

void groups_init(struct groups *groups, struct memory *memory);
void groups_deinit(struct groups *groups, struct jobs *jobs);

/* From the keyed digest of a group's name. Its high half is the key in `labelled`. */
struct digest group_in_queue(struct digest name, const struct queue *queue);

static inline bool job_is_in_group(const struct jobs *jobs, job_handle job, struct digest group)
{
    const struct label *label = job_label(jobs, job_at(jobs, job));
    return label && digest_equal(label->digest, group);
}

/* Its next jobs after the sequence number `*after`, which is moved past them. Returns how many,
 * which may be none even before `*is_over`. */
size_t group_peek(struct groups *groups, struct jobs *jobs, struct digest group, uint64_t *after,
                  job_handle out[WALK_STEP_MAX], bool *is_over);
/* Never too few, and very seldom too many. */
size_t group_size(struct groups *groups, struct jobs *jobs, struct digest group);
/* A job of the next queue that may have the group; 0 after the last. Start with NULL. */
job_handle group_next_queue(struct groups *groups, struct jobs *jobs, struct digest name,
                            const struct queue *after);

static inline struct group *group_at(const struct groups *groups, uint32_t handle)
{
    return pool_at(&groups->pool, handle);
}

struct group *group_need(struct groups *groups, struct queue *queue, struct digest digest);
bool group_is_idle(const struct group *group);
void group_remove(struct groups *groups, struct group *group);

static inline void group_touch(struct groups *groups, struct group *group)
{
    list_join(&groups->changed, &group->in_changed);
}
