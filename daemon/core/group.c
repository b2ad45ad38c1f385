#include "daemon/core/group.h"

/* A key is part of the name's digest, and then the queue's number. So all of a group's jobs are
 * neighbours, and so are those that it has in one queue. */
#define QUEUE_MASK ((UINT64_C(1) << 24) - 1)
#define NAME_MASK (INT64_MAX & ~QUEUE_MASK)
#define ODD_NUMBER UINT64_C(0x9e3779b97f4a7c15)

void groups_init(struct groups *groups, struct memory *memory)
{
    groups->labelled.by = BY_GROUP;
    pool_init(&groups->pool, memory, sizeof(struct group));
}

struct owners {
    struct groups *groups;
    struct jobs *jobs;
};

static void free_orders(void *context, uint32_t handle)
{
    const struct owners *owners = context;
    struct group *group = group_at(owners->groups, handle);
    for (int clock = 0; clock < CLOCK_COUNT; clock++)
        order_deinit(&group->ready[clock], owners->jobs);
    order_deinit(&group->ready_holders, owners->jobs);
}

void groups_deinit(struct groups *groups, struct jobs *jobs)
{
    order_deinit(&groups->labelled, jobs);
    index_each(&groups->index, free_orders, &(struct owners){groups, jobs});
    index_deinit(&groups->index);
    pool_deinit(&groups->pool);
}

struct digest group_in_queue(struct digest name, const struct queue *queue)
{
    uint64_t number = queue->main->handle;
    assert(number < QUEUE_MASK);
    return (struct digest){name.low + number * ODD_NUMBER, (name.high & NAME_MASK) | number};
}

size_t group_peek(struct groups *groups, struct jobs *jobs, struct digest group, uint64_t *after,
                  job_handle out[WALK_STEP_MAX], bool *is_over)
{
    struct key key = {(int64_t)group.high, *after};
    size_t found = order_after(&groups->labelled, jobs, key, out, WALK_STEP_MAX), at = 0, count = 0;
    for (; at < found && order_key(&groups->labelled, jobs, out[at]).time == key.time; at++) {
        *after = job_at(jobs, out[at])->sequence;
        if (job_is_in_group(jobs, out[at], group))
            out[count++] = out[at];
    }
    *is_over = at < WALK_STEP_MAX;
    return count;
}

size_t group_size(struct groups *groups, struct jobs *jobs, struct digest group)
{
    return order_count_until(&groups->labelled, jobs, (int64_t)group.high) -
           order_count_until(&groups->labelled, jobs, (int64_t)group.high - 1);
}

job_handle group_next_queue(struct groups *groups, struct jobs *jobs, struct digest name,
                            const struct queue *after)
{
    uint64_t first = name.high & NAME_MASK;
    struct key key = {(int64_t)(after ? group_in_queue(name, after).high : first), UINT64_MAX};
    job_handle job = 0;
    return order_after(&groups->labelled, jobs, key, &job, 1) &&
                   ((uint64_t)order_key(&groups->labelled, jobs, job).time & NAME_MASK) == first
               ? job
               : 0;
}

struct group *group_need(struct groups *groups, struct queue *queue, struct digest digest)
{
    uint32_t handle = index_find(&groups->index, &groups->pool, digest);
    if (handle)
        return group_at(groups, handle);
    handle = pool_take(&groups->pool);
    index_add(&groups->index, groups->pool.memory, digest, handle);
    queue->group_count++;
    struct group *group = group_at(groups, handle);
    *group = (struct group){digest, queue, .handle = handle, .spent_ns = LONG_AGO / 2};
    return group;
}

bool group_is_idle(const struct group *group)
{
    return !group->holders && !group->leases && !group->ready[STEADY_CLOCK].count &&
           !group->ready[WALL_CLOCK].count;
}

void group_remove(struct groups *groups, struct group *group)
{
    group->queue->group_count--;
    index_remove(&groups->index, groups->pool.memory, group->digest, group->handle);
    pool_give(&groups->pool, group->handle);
}
