#include "daemon/core/walk.h"

/* The earliest jobs seen so far, in order. */
struct merge {
    const struct walk *walk;
    struct jobs *jobs;
    size_t count;
    struct key keys[WALK_STEP_MAX];
    job_handle *out;
};

/* False when the job is too late to have a place. */
static bool merge_job(struct merge *merge, job_handle job, struct key key)
{
    size_t place = merge->count;
    while (place && key_before(key, merge->keys[place - 1]))
        place--;
    if (place == WALK_STEP_MAX)
        return false;
    if (merge->count < WALK_STEP_MAX)
        merge->count++;
    size_t moved = merge->count - 1 - place;
    memmove(merge->keys + place + 1, merge->keys + place, moved * sizeof key);
    memmove(merge->out + place + 1, merge->out + place, moved * sizeof job);
    merge->keys[place] = key;
    merge->out[place] = job;
    return true;
}

/* Merge in those of the order's jobs whose times are after `from` and up to `to`. */
static void merge_order(struct merge *merge, struct order *order, enum clock_kind clock,
                        int64_t from, int64_t to)
{
    if (!order->count)
        return;
    struct key after = merge->walk->after;
    if (clock == WALL_CLOCK && after.time != LONG_AGO)
        after.time += merge->walk->offset;
    if (after.time <= from)
        after = (struct key){from, UINT64_MAX};

    job_handle found[WALK_STEP_MAX];
    size_t count = order_after(order, merge->jobs, after, found, WALK_STEP_MAX);
    for (size_t at = 0; at < count; at++) {
        const struct job *job = job_at(merge->jobs, found[at]);
        if (job->time > to || !merge_job(merge, found[at], steady_key(job, merge->walk->offset)))
            return;
    }
}

size_t walk_peek(const struct walk *walk, struct queue *queue, struct jobs *jobs,
                 job_handle out[WALK_STEP_MAX])
{
    struct merge merge = {.walk = walk, .jobs = jobs, .out = out};
    bool waiting = walk->states & STATE_BIT(STATE_WAITING);
    bool ready = walk->states & STATE_BIT(STATE_READY);
    for (enum clock_kind clock = 0; clock < CLOCK_COUNT; clock++) {
        struct order *by_time[ORDERS_BY_TIME];
        walk_orders_by_time(queue, clock, by_time);
        for (int at = walk->is_by_filing; (waiting || ready) && at < ORDERS_BY_TIME; at++)
            merge_order(&merge, by_time[at], clock, ready ? LONG_AGO : walk->now[clock],
                        waiting || walk->is_by_filing ? NEVER : walk->now[clock]);
        for (int state = STATE_LEASED; state < STATE_COUNT; state++)
            if (walk->states & STATE_BIT(state))
                merge_order(&merge, &queue->jobs[state][clock], clock, LONG_AGO, NEVER);
    }
    return merge.count;
}

job_handle walk_first(struct order orders[CLOCK_COUNT], struct jobs *jobs, int64_t offset)
{
    job_handle steady = order_first(&orders[STEADY_CLOCK], jobs);
    job_handle wall = order_first(&orders[WALL_CLOCK], jobs);
    if (!steady || !wall)
        return steady ? steady : wall;
    return key_before(steady_key(job_at(jobs, wall), offset),
                      steady_key(job_at(jobs, steady), offset))
               ? wall
               : steady;
}
