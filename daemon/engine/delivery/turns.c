#include "daemon/engine/delivery/turns.h"

#include "daemon/engine/delivery/throttle.h"
#include "daemon/engine/state/apply.h"
#include "daemon/engine/state/job.h"

static job_handle first_of(struct state *state, struct order orders[CLOCK_COUNT])
{
    return walk_first(orders, &state->store.jobs, state->checkpoint.offset);
}

/* The main lane shares its order with any lane that has the same destination. */
static job_handle next_of_lane(struct state *state, struct lane *lane)
{
    job_handle job = first_of(state, lane->ready);
    struct queue *queue = lane->queue;
    struct text destination = queue->settings.destination;
    if (!job || !destination.size || !text_equal(destination, lane_destination(lane)))
        return job;
    struct name *name = names_find(&queue->lanes, destination);
    if (!name)
        return job;
    struct lane *same = lane == queue->main ? OWNER(name, struct lane, name) : queue->main;
    job_handle other = first_of(state, same->ready);
    return other && key_before(key_of(state, other), key_of(state, job)) ? other : job;
}

static job_handle next_of_group(struct state *state, struct group *group)
{
    const struct settings *settings = &group->queue->settings;
    if (settings->group_concurrency && group->leases >= settings->group_concurrency)
        return 0;
    if (group->ready_holders.count || (group->holders && settings_order_groups(settings)))
        return order_first(&group->ready_holders, &state->store.jobs);
    return first_of(state, group->ready);
}

/* In strict order, a crash must not bring a job back once the next has gone out. */
static bool awaits_sync(const struct state *state, struct group *group)
{
    if (group->has_lost_holder && !group->holders) {
        group->has_lost_holder = false;
        if (settings_order_groups(&group->queue->settings))
            group->batch = journal_last_batch(state->journal);
    }
    return group->batch > journal_durable_batch(state->journal);
}

/* Returns the job that it has a turn for, or 0; it may then be gone. */
static job_handle update(struct state *state, struct group *group)
{
    list_remove(&group->in_changed);
    if (group->is_resting)
        return 0;
    bool must_wait = awaits_sync(state, group);
    job_handle job = must_wait ? 0 : next_of_group(state, group);
    struct lane *lane = job ? state_lane_of(state, job) : NULL;
    if (!lane || lane->handle != group->lane)
        list_remove(&group->turn);
    if (lane && !list_is_linked(&group->turn)) {
        group->lane = lane->handle;
        list_append(&lane->groups, &group->turn);
        touch_lane(state, lane);
    } else if (must_wait) {
        wait_for_disk(state, &state->on_disk.groups, &group->in_changed);
    } else if (group_is_idle(group)) {
        touch_lane(state, group->queue->main);
        group_remove(&state->store.groups, group);
    }
    return job;
}

job_handle turns_next(struct state *state, struct lane *lane)
{
    job_handle ungrouped = next_of_lane(state, lane);
    if (!ungrouped)
        list_remove(&lane->turn_of_ready);
    else if (!list_is_empty(&lane->groups))
        list_join(&lane->groups, &lane->turn_of_ready);
    for (struct list *node; (node = list_first(&lane->groups)) && node != &lane->turn_of_ready;) {
        job_handle job = update(state, OWNER(node, struct group, turn));
        if (job && state_lane_of(state, job) == lane)
            return job;
        budget_spend(&state->budget, 1);
    }
    return ungrouped;
}

void turns_pass(struct state *state, struct lane *lane, const struct lease *lease)
{
    struct list *node = list_first(&lane->groups);
    if (node)
        list_append(&lane->groups, node);
    struct group *group = lease->group;
    if (!group)
        return;
    group_spend_rate(state, group);
    group->is_resting = group_opens_at(state, group) > steady_now(state);
    if (group->is_resting)
        list_append(&group->queue->resting_groups, &group->turn);
    update(state, group);
}

void turns_run(struct state *state)
{
    struct list *node;
    for (int share = 2 * SLICE_STEPS;
         share > 0 && (node = list_first(&state->store.groups.changed)); share--)
        update(state, OWNER(node, struct group, in_changed));
}

int64_t turns_run_queue(struct state *state, struct queue *queue)
{
    for (int share = SLICE_STEPS / 2; share > 0; share--, budget_spend(&state->budget, 1)) {
        struct list *node = list_first(&queue->resting_groups);
        struct group *group = node ? OWNER(node, struct group, turn) : NULL;
        if (queue->started.count && settings_limit_groups(&queue->settings)) {
            /* They started before the queue had its limits, or were replayed before them. */
            shift_job(state, order_first(&queue->started, &state->store.jobs), STATE_WAITING);
        } else if (!group || group_opens_at(state, group) > steady_now(state)) {
            return group ? group_opens_at(state, group) : NEVER;
        } else {
            list_remove(node);
            group->is_resting = false;
            update(state, group);
        }
    }
    return steady_now(state);
}
