#include "daemon/engine/upkeep.h"

#include "daemon/core/foresight.h"
#include "daemon/engine/audience.h"
#include "daemon/engine/changes.h"
#include "daemon/engine/limits.h"
#include "daemon/engine/sweep.h"
#include "daemon/engine/warmth.h"
#include "daemon/engine/webhooks.h"

#include <stdlib.h>

enum { STEPS_PER_LANE = 2 };
#define DRAINED_KEPT_US (25 * 3600 * US_PER_S)

static job_handle first_job(struct engine *engine, struct order *order)
{
    return order_first(order, &engine->store.jobs);
}

static int64_t first_time(struct engine *engine, struct order *order)
{
    job_handle job = first_job(engine, order);
    if (!job)
        return NEVER;
    return order_key(order, &engine->store.jobs, job).time;
}

static void promote(struct engine *engine, struct queue *queue)
{
    /* No more than a share, so that a million due at once hold up no other. */
    for (int share = SLICE_STEPS / 2; share > 0; share--, engine->steps_left--) {
        job_handle job =
            walk_first(queue->jobs[STATE_WAITING], &engine->store.jobs, engine->mark.offset);
        if (!job || engine_job(engine, job)->time > engine->now[engine_job(engine, job)->clock])
            return;
        shift_job(engine, job, STATE_READY);
        log_step(engine, job, TEXT(""), "ready");
    }
}

static int64_t next_forgetting(struct engine *engine, struct queue *queue)
{
    int64_t ended = first_time(engine, &queue->forgetting);
    return ended == NEVER ? NEVER : ended + queue->settings.retain_us;
}

static void expire(struct engine *engine, struct queue *queue, job_handle job)
{
    /* The setting may have changed since the job was filed. */
    int64_t expiry = expiry_of(engine, job);
    if (!expiry || expiry > steady_now(engine)) {
        store_set_deadline(&engine->store, job, expiry);
        return;
    }
    store_count(&engine->store, queue, COUNTER_EXPIRED);
    struct job_status status = status_of(engine, job);
    end_firing(engine, job, &status, STATE_EXPIRED, TEXT("a firing expired"));
}

/* Drop what has expired, or has been retained long enough. Returns when there will be more. */
static int64_t drop_old_jobs(struct engine *engine, struct queue *queue)
{
    for (int share = SLICE_STEPS / 2;; share--, engine->steps_left--) {
        int64_t expiry = first_time(engine, &queue->expiring);
        int64_t next = earlier(expiry, next_forgetting(engine, queue));
        if (next > steady_now(engine) || !share)
            return next;
        struct order *order = next == expiry ? &queue->expiring : &queue->forgetting;
        job_handle job = first_job(engine, order);
        if (sweep_job(engine, job, TEXT("")) != JOURNAL_YES ||
            journal_reserve(engine->journal, JOB_CHANGE_BYTES_MAX, USE_STATUS) != JOURNAL_YES) {
            wait_for_disk(engine, &engine->on_disk.queues, &queue->parked);
            return NEVER;
        }
        if (job != first_job(engine, order))
            continue;
        /* Two in a row are likely the start of many. */
        if (share == SLICE_STEPS / 2 - 1) {
            job_handle jobs[WALK_STEP_MAX];
            prefetch_endings(
                engine, jobs,
                order_after(order, &engine->store.jobs, KEY_FIRST, jobs, WALK_STEP_MAX));
        }
        if (next == expiry)
            expire(engine, queue, job);
        else
            forget_job(engine, job);
    }
}

/* Returns when to do this again. */
static int64_t reopen_lanes(struct engine *engine, struct queue *queue)
{
    /* A delivery must not get ahead of the record of the one before. */
    if (list_is_empty(&queue->closed_lanes) || queue->rate_is_unsaved)
        return NEVER;
    int64_t opens_at = queue_opens_at(engine, queue);
    for (int share = SLICE_STEPS / 2; opens_at <= steady_now(engine) && share > 0; share--) {
        struct list *node = list_pop(&queue->closed_lanes);
        if (!node)
            return NEVER;
        touch_lane(engine, OWNER(node, struct lane, parked));
    }
    return opens_at;
}

static void queue_timer_fired(void *context, struct timer *timer)
{
    struct engine *engine = context;
    engine->is_in_a_hurry = true;
    touch_lane(engine, OWNER(timer, struct queue_timer, timer)->queue->main);
}

static void set_queue_timer(struct engine *engine, struct queue *queue, enum clock_kind clock,
                            int64_t time)
{
    struct queue_timer *timer = &queue->timers[clock];
    struct schedule *schedule = &engine->schedules[rank_of(queue)][clock];
    if (timer->schedule && timer->schedule != schedule)
        schedule_cancel(timer->schedule, &timer->timer);
    timer->schedule = schedule;
    timer->queue = queue;
    timer->timer.fire = queue_timer_fired;
    schedule_set(schedule, &timer->timer, time);
}

static void keep_in_heap(struct engine *engine, struct heap *heap, struct heap_node *node,
                         int64_t time)
{
    if (time == NEVER)
        heap_remove(heap, node);
    else if (!node->place || node->time != time)
        heap_set(heap, &engine->store.memory, node, time);
}

static int64_t oldest_ready(struct engine *engine, struct queue *queue)
{
    struct order *orders[2] = {queue->main->ready, queue->jobs[STATE_READY]};
    int64_t oldest = NEVER;
    for (size_t at = 0; queue->tally.jobs[STATE_READY] && at < 2; at++) {
        job_handle job = walk_first(orders[at], &engine->store.jobs, engine->mark.offset);
        oldest = earlier(oldest, job ? ready_since(engine, job) : NEVER);
    }
    return oldest;
}

static void run_queue(struct engine *engine, struct queue *queue)
{
    if (queue->sweep)
        sweep_run(engine, queue);
    if (queue->rate_is_unsaved && save_queue(engine, queue) != JOURNAL_YES)
        wait_for_disk(engine, &engine->on_disk.queues, &queue->parked);
    promote(engine, queue);
    int64_t chores_at = drop_old_jobs(engine, queue);
    chores_at = earlier(chores_at, reopen_lanes(engine, queue));
    keep_in_heap(engine, &engine->oldest, &queue->oldest, oldest_ready(engine, queue));

    for (enum clock_kind clock = 0; clock < CLOCK_COUNT; clock++) {
        int64_t due = first_time(engine, &queue->jobs[STATE_WAITING][clock]);
        keep_in_heap(engine, &engine->soonest[clock], &queue->soonest[clock], due);
        due = earlier(due, warm_soon_due(engine, queue, clock, due));
        set_queue_timer(engine, queue, clock,
                        clock == STEADY_CLOCK ? earlier(due, chores_at) : due);
    }
}

static void unhook_lane(struct engine *engine, struct lane *lane)
{
    lane_withdraw(engine, lane);
    list_remove(&lane->turn);
    list_remove(&lane->parked);
}

static void forget_drain(struct engine *engine, struct queue *queue)
{
    engine->drained_count -= list_is_linked(&queue->in_drained);
    list_remove(&queue->in_drained);
}

void upkeep_remove_queue(struct engine *engine, struct queue *queue)
{
    for (struct lane *lane = queue->main; lane; lane = queue_next_lane(queue, lane))
        unhook_lane(engine, lane);
    for (enum clock_kind clock = 0; clock < CLOCK_COUNT; clock++) {
        set_queue_timer(engine, queue, clock, NEVER);
        heap_remove(&engine->soonest[clock], &queue->soonest[clock]);
    }
    list_remove(&queue->parked);
    heap_remove(&engine->oldest, &queue->oldest);
    forget_drain(engine, queue);
    free(queue->sweep);
    store_remove_queue(&engine->store, queue);
}

static void offer(struct engine *engine, struct lane *lane)
{
    lane->offered = true;
    if (lane_destination(lane).size)
        webhooks_offer(engine, lane);
    else
        audiences_offer(engine, lane);
}

static bool has_counted(const struct queue *queue)
{
    return memcmp(queue->tally.counters, (uint64_t[COUNTER_COUNT]){0},
                  sizeof queue->tally.counters) != 0;
}

/* A queue that is no longer in use is kept for a while, for its counters. */
static void drain(struct engine *engine, struct queue *queue)
{
    if (!has_counted(queue)) {
        upkeep_remove_queue(engine, queue);
        return;
    }
    unhook_lane(engine, queue->main);
    queue->drained_at = steady_now(engine);
    list_append(&engine->drained_queues, &queue->in_drained);
    engine->drained_count++;

    struct queue *oldest = OWNER(list_first(&engine->drained_queues), struct queue, in_drained);
    if (engine->drained_count <= limits_drained_queues_max(engine) &&
        oldest->drained_at > steady_now(engine) - DRAINED_KEPT_US)
        return;
    if (queue_is_in_use(oldest))
        forget_drain(engine, oldest);
    else
        upkeep_remove_queue(engine, oldest);
}

static void run_lane(struct engine *engine, struct lane *lane)
{
    struct queue *queue = lane->queue;
    bool is_main = !lane->name.text.size;
    if (is_main) {
        forget_drain(engine, queue);
        run_queue(engine, queue);
    }
    if (is_main && !queue_is_in_use(queue)) {
        drain(engine, queue);
    } else if (!is_main && !lane->job_count) {
        unhook_lane(engine, lane);
        store_remove_lane(&engine->store, lane);
        touch_lane(engine, queue->main);
    } else {
        if (!lane->ready[STEADY_CLOCK].count && !lane->ready[WALL_CLOCK].count)
            lane_withdraw(engine, lane);
        else if (!lane->offered && !list_is_linked(&lane->parked))
            offer(engine, lane);
    }
}

static struct lane *lane_in_turn(struct list *node)
{
    return OWNER(node, struct lane, turn);
}

void upkeep_run(struct engine *engine)
{
    int steps = engine->steps_left;
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        struct list *changed = &engine->changed_lanes[rank];
        engine->steps_left = steps;
        if (foresight_pays(&engine->store))
            foresee_list(&engine->store, changed, lane_in_turn);
        for (struct list *node; engine->steps_left > 0 && (node = list_pop(changed));) {
            engine->steps_left -= STEPS_PER_LANE;
            run_lane(engine, lane_in_turn(node));
        }
    }
}

void upkeep_reroute(struct engine *engine, struct lane *lane)
{
    lane_withdraw(engine, lane);
    touch_lane(engine, lane);
}
