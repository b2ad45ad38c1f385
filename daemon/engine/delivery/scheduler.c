#include "daemon/engine/delivery/scheduler.h"

#include "daemon/core/prefetch.h"
#include "daemon/engine/delivery/throttle.h"
#include "daemon/engine/delivery/turns.h"
#include "daemon/engine/state/apply.h"
#include "daemon/engine/state/firing.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/notices.h"
#include "daemon/engine/state/readahead.h"
#include "daemon/engine/state/sweep.h"
#include "daemon/engine/state/trending.h"

#include <stdlib.h>

enum { STEPS_PER_LANE = 2 };
#define DRAINED_KEPT_US (25 * 3600 * US_PER_S)

static job_handle first_job(struct state *state, struct order *order)
{
    return order_first(order, &state->store.jobs);
}

static int64_t first_time(struct state *state, struct order *order)
{
    job_handle job = first_job(state, order);
    if (!job)
        return NEVER;
    return order_key(order, &state->store.jobs, job).time;
}

static void promote(struct state *state, struct queue *queue)
{
    /* No more than a share, so that a million due at once hold up no other. */
    for (int share = SLICE_STEPS / 2; share > 0; share--, budget_spend(&state->budget, 1)) {
        job_handle job =
            walk_first(queue->jobs[STATE_WAITING], &state->store.jobs, state->checkpoint.offset);
        if (!job || state_job(state, job)->time > state->now[state_job(state, job)->clock])
            return;
        shift_job(state, job, STATE_READY);
        log_step(state, job, TEXT(""), "ready");
    }
}

static int64_t next_forgetting(struct state *state, struct queue *queue)
{
    int64_t ended = first_time(state, &queue->forgetting);
    return ended == NEVER ? NEVER : ended + queue->settings.retain_us;
}

static void expire(struct state *state, struct queue *queue, job_handle job)
{
    /* The setting may have changed since the job was filed. */
    int64_t expiry = expiry_of(state, job);
    if (!expiry || expiry > steady_now(state)) {
        store_set_deadline(&state->store, job, expiry);
        return;
    }
    bool is_skipped = expiry == skip_time_of(state, job);
    store_count_many(&state->store, queue, COUNTER_EXPIRED, !is_skipped);
    struct job_status status = status_of(state, job);
    int64_t time = key_of(state, job).time;
    end_firing(state, job, &status, STATE_EXPIRED,
               is_skipped ? TEXT("") : TEXT("a firing expired"));
    /* In strict order, a crash must not bring it back once its group has gone on. */
    if (settings_order_groups(&queue->settings))
        hold_until_durable(state, queue, time);
}

static bool may_drop(struct state *state, const struct queue *queue, job_handle job)
{
    size_t size = JOB_CHANGE_BYTES_MAX;
    bool needs_names = !state_has_ended(state_job(state, job)->state) &&
                       (queue->settings.on_dead.size || series_is_stuck(state, job));
    return (!needs_names || prepare_failure(state, job, TEXT(""), &size) == JOURNAL_YES) &&
           journal_reserve(state->journal, size, USE_STATUS) == JOURNAL_YES;
}

/* Drop what has expired, or has been retained long enough. Returns when there will be more. */
static int64_t drop_old_jobs(struct state *state, struct queue *queue, bool *is_waiting)
{
    for (int share = SLICE_STEPS / 2;; share--, budget_spend(&state->budget, 1)) {
        int64_t expiry = first_time(state, &queue->expiring);
        int64_t next = earlier(expiry, next_forgetting(state, queue));
        if (next > steady_now(state) || !share)
            return next;
        struct order *order = next == expiry ? &queue->expiring : &queue->forgetting;
        job_handle job = first_job(state, order);
        if (sweep_job(state, job, TEXT("")) != JOURNAL_YES ||
            (job == first_job(state, order) && !may_drop(state, queue, job))) {
            wait_for_disk(state, &state->on_disk.queues, &queue->parked);
            *is_waiting = next == expiry;
            return NEVER;
        }
        if (job != first_job(state, order))
            continue;
        /* Two in a row are likely the start of many. */
        if (share == SLICE_STEPS / 2 - 1) {
            job_handle jobs[WALK_STEP_MAX];
            prefetch_endings(
                state, jobs,
                order_after(order, &state->store.jobs, KEY_FIRST, jobs, WALK_STEP_MAX));
        }
        if (next == expiry)
            expire(state, queue, job);
        else
            forget_job(state, job);
    }
}

/* Returns when to do this again. */
static int64_t reopen_lanes(struct state *state, struct queue *queue)
{
    /* A delivery must not get ahead of the record of the one before. */
    if (list_is_empty(&queue->closed_lanes) || queue->rate_is_unsaved)
        return NEVER;
    int64_t opens_at = queue_opens_at(state, queue);
    for (int share = SLICE_STEPS / 2; opens_at <= steady_now(state) && share > 0; share--) {
        struct list *node = list_pop(&queue->closed_lanes);
        if (!node)
            return NEVER;
        touch_lane(state, OWNER(node, struct lane, parked));
    }
    return opens_at;
}

static void queue_timer_fired(void *context, struct timer *timer)
{
    struct state *state = context;
    state->has_due_jobs = true;
    touch_lane(state, OWNER(timer, struct queue_timer, timer)->queue->main);
}

static void set_queue_timer(struct state *state, struct queue *queue, enum clock_kind clock,
                            int64_t time)
{
    struct queue_timer *timer = &queue->timers[clock];
    struct schedule *schedule = &state->schedules[rank_of(queue)][clock];
    if (timer->schedule && timer->schedule != schedule)
        schedule_cancel(timer->schedule, &timer->timer);
    timer->schedule = schedule;
    timer->queue = queue;
    timer->timer.fire = queue_timer_fired;
    schedule_set(schedule, &timer->timer, time);
}

static void keep_in_heap(struct state *state, struct heap *heap, struct heap_node *node,
                         int64_t time)
{
    if (time == NEVER)
        heap_remove(heap, node);
    else if (!node->place || node->time != time)
        heap_set(heap, &state->store.memory, node, time);
}

static int64_t oldest_ready(struct state *state, struct queue *queue)
{
    struct order *orders[2] = {queue->main->ready, queue->jobs[STATE_READY]};
    int64_t oldest = NEVER;
    for (size_t at = 0; queue->tally.jobs[STATE_READY] && at < 2; at++) {
        job_handle job = walk_first(orders[at], &state->store.jobs, state->checkpoint.offset);
        oldest = earlier(oldest, job ? ready_since(state, job) : NEVER);
    }
    return oldest;
}

/* Ending jobs in bulk can outrun history and compaction, and then every queue would have to wait.
 * So while those are behind, a queue gets one turn of it for each piece of news from the disk. */
static bool is_held_back(struct state *state, struct queue *queue)
{
    if ((!queue->sweep && !queue->expiring.count && !queue->forgetting.count) ||
        !journal_is_behind(state->journal))
        return false;
    bool has_had_turn = list_is_linked(&queue->parked);
    wait_for_disk(state, &state->on_disk.queues, &queue->parked);
    return has_had_turn;
}

static void run_queue(struct scheduler *scheduler, struct queue *queue)
{
    struct state *state = scheduler->state;
    bool is_held = is_held_back(state, queue);
    if (queue->sweep && !is_held)
        sweep_run(state, queue);
    if (queue->rate_is_unsaved && save_queue(state, queue) != JOURNAL_YES)
        wait_for_disk(state, &state->on_disk.queues, &queue->parked);
    promote(state, queue);
    bool expiry_waits = is_held && first_time(state, &queue->expiring) <= steady_now(state);
    int64_t maintenance_at = is_held ? NEVER : drop_old_jobs(state, queue, &expiry_waits);
    if (queue->settings.on_dead.size || queue->promised_bytes)
        promise_notices(state, queue);
    turns_run(state);
    maintenance_at = earlier(maintenance_at, turns_run_queue(state, queue));
    /* A lane would only find its expired job still there, and close again. */
    if (!expiry_waits)
        maintenance_at = earlier(maintenance_at, reopen_lanes(state, queue));
    keep_in_heap(state, &scheduler->oldest, &queue->oldest, oldest_ready(state, queue));
    trending_update(state, queue);

    for (enum clock_kind clock = 0; clock < CLOCK_COUNT; clock++) {
        int64_t due = first_time(state, &queue->jobs[STATE_WAITING][clock]);
        keep_in_heap(state, &scheduler->soonest[clock], &queue->soonest[clock], due);
        due = earlier(due, read_ahead_soon_due(state, queue, clock, due));
        set_queue_timer(state, queue, clock,
                        clock == STEADY_CLOCK ? earlier(due, maintenance_at) : due);
    }
}

static void unschedule_lane(struct lane *lane)
{
    lane_withdraw(lane);
    list_remove(&lane->turn);
    list_remove(&lane->parked);
    /* The jobs that they were here for have gone, so they are among the changed ones. */
    while (list_pop(&lane->groups))
        continue;
}

static void forget_drain(struct scheduler *scheduler, struct queue *queue)
{
    scheduler->state->drained_count -= list_is_linked(&queue->in_drained);
    list_remove(&queue->in_drained);
}

static void remove_queue(struct scheduler *scheduler, struct queue *queue)
{
    struct state *state = scheduler->state;
    for (struct lane *lane = queue->main; lane; lane = queue_next_lane(queue, lane))
        unschedule_lane(lane);
    for (enum clock_kind clock = 0; clock < CLOCK_COUNT; clock++) {
        set_queue_timer(state, queue, clock, NEVER);
        heap_remove(&scheduler->soonest[clock], &queue->soonest[clock]);
    }
    list_remove(&queue->parked);
    heap_remove(&scheduler->oldest, &queue->oldest);
    forget_drain(scheduler, queue);
    trending_forget(state, queue);
    free(queue->sweep);
    store_remove_queue(&state->store, queue);
}

static void offer(struct scheduler *scheduler, struct lane *lane)
{
    lane->offered = true;
    if (lane_destination(lane).size)
        webhooks_offer(scheduler->webhooks, lane);
    else
        consumers_offer(scheduler->consumers, lane);
}

static bool has_counted(const struct queue *queue)
{
    return memcmp(queue->tally.counters, (uint64_t[COUNTER_COUNT]){0},
                  sizeof queue->tally.counters) != 0;
}

/* A queue that is no longer in use is kept for a while, for its counters. */
static void drain(struct scheduler *scheduler, struct queue *queue)
{
    struct state *state = scheduler->state;
    if (!has_counted(queue)) {
        remove_queue(scheduler, queue);
        return;
    }
    unschedule_lane(queue->main);
    queue->drained_at = steady_now(state);
    list_append(&scheduler->drained_queues, &queue->in_drained);
    state->drained_count++;

    struct queue *oldest = OWNER(list_first(&scheduler->drained_queues), struct queue, in_drained);
    if (state->drained_count <= limits_drained_queues_max(state) &&
        oldest->drained_at > steady_now(state) - DRAINED_KEPT_US)
        return;
    if (queue_is_in_use(oldest))
        forget_drain(scheduler, oldest);
    else
        remove_queue(scheduler, oldest);
}

static void run_lane(struct scheduler *scheduler, struct lane *lane)
{
    struct state *state = scheduler->state;
    struct queue *queue = lane->queue;
    bool is_main = !lane->name.text.size;
    if (is_main) {
        forget_drain(scheduler, queue);
        run_queue(scheduler, queue);
    }
    if (is_main && !queue_is_in_use(queue)) {
        drain(scheduler, queue);
    } else if (!is_main && !lane->job_count) {
        unschedule_lane(lane);
        store_remove_lane(&state->store, lane);
        touch_lane(state, queue->main);
    } else {
        bool has_jobs = lane_has_ready_jobs(lane);
        if (!has_jobs || lane->is_rerouted)
            lane_withdraw(lane);
        if (has_jobs && !lane->offered && !list_is_linked(&lane->parked))
            offer(scheduler, lane);
    }
}

static struct lane *lane_in_turn(struct list *node)
{
    return OWNER(node, struct lane, turn);
}

void scheduler_run(struct scheduler *scheduler, int steps)
{
    struct state *state = scheduler->state;
    enum activity before = begin_activity(state, ACTIVITY_SCHEDULE);
    turns_run(state);
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        struct list *changed = &state->changed_lanes[rank];
        state->budget.steps = steps;
        if (prefetch_pays(&state->store))
            prefetch_listed_lanes(&state->store, changed, lane_in_turn);
        for (struct list *node; budget_is_left(&state->budget) && (node = list_pop(changed));) {
            budget_spend(&state->budget, STEPS_PER_LANE);
            run_lane(scheduler, lane_in_turn(node));
        }
    }
    trend_update(state->store.tally.trend, &state->store.tally, trend_now(state));
    state->activity = before;
}

void scheduler_deinit(struct scheduler *scheduler)
{
    for (struct name *name; (name = names_any(&scheduler->state->store.queues));)
        remove_queue(scheduler, OWNER(name, struct queue, name));
    for (int clock = 0; clock < CLOCK_COUNT; clock++)
        heap_deinit(&scheduler->soonest[clock]);
    heap_deinit(&scheduler->oldest);
}
