#include "daemon/engine/upkeep.h"

#include "daemon/core/foresight.h"
#include "daemon/engine/audience.h"
#include "daemon/engine/changes.h"
#include "daemon/engine/sweep.h"
#include "daemon/engine/warmth.h"
#include "daemon/engine/webhooks.h"

#include <stdlib.h>

enum { STEPS_PER_LANE = 2 };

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
        if (journal_reserve(engine->journal, JOB_CHANGE_BYTES_MAX, USE_ENDING) != JOURNAL_YES) {
            wait_for_disk(engine, &engine->on_disk.queues, &queue->parked);
            return NEVER;
        }
        struct order *order = next == expiry ? &queue->expiring : &queue->forgetting;
        /* Two in a row are likely the start of many. */
        if (share == SLICE_STEPS / 2 - 1) {
            job_handle jobs[WALK_STEP_MAX];
            prefetch_endings(
                engine, jobs,
                order_after(order, &engine->store.jobs, KEY_FIRST, jobs, WALK_STEP_MAX));
        }
        if (next == expiry)
            expire(engine, queue, first_job(engine, order));
        else
            forget_job(engine, first_job(engine, order));
    }
}

/* Returns when to do this again. */
static int64_t reopen_lanes(struct engine *engine, struct queue *queue)
{
    if (list_is_empty(&queue->closed_lanes) || list_is_linked(&queue->parked))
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

static void run_queue(struct engine *engine, struct queue *queue)
{
    if (queue_is_frozen(queue)) {
        sweep_run(engine, queue);
        return;
    }
    if (queue->rate_is_unsaved && !save_queue(engine, queue))
        wait_for_disk(engine, &engine->on_disk.queues, &queue->parked);
    promote(engine, queue);
    int64_t chores_at = drop_old_jobs(engine, queue);
    chores_at = earlier(chores_at, reopen_lanes(engine, queue));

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
    heap_remove(&engine->oldest, &lane->oldest);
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
    leases_discard(&queue->waiting_leases);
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

static void run_lane(struct engine *engine, struct lane *lane)
{
    struct queue *queue = lane->queue;
    bool is_main = !lane->name.text.size;
    if (is_main)
        run_queue(engine, queue);

    if (is_main && !queue_is_in_use(queue)) {
        upkeep_remove_queue(engine, queue);
    } else if (!is_main && !lane->job_count) {
        unhook_lane(engine, lane);
        store_remove_lane(&engine->store, lane);
        touch_lane(engine, queue->main);
    } else {
        job_handle job = walk_first(lane->ready, &engine->store.jobs, engine->mark.offset);
        keep_in_heap(engine, &engine->oldest, &lane->oldest,
                     job ? ready_since(engine, job) : NEVER);
        if (!job)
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
