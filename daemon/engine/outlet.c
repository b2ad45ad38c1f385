#include "daemon/engine/outlet.h"

#include "daemon/core/foresight.h"
#include "daemon/core/histogram.h"
#include "daemon/engine/changes.h"

#include <stdlib.h>

enum {
    /* A rate makes up for a wake-up that was this late, or a high one could never be reached. */
    RATE_SLACK_NS = 200 * 1000,
    /* A faster rate waits one interval after a restart. A slower one stores where it is. */
    RATE_UNSAVED_NS_MAX = 1000 * 1000 * 1000,
    /* How many jobs behind one that is not in the page cache are fetched along with it. */
    FETCH_AHEAD_JOBS = 16,
};

struct offer {
    struct list in_outlet, in_lane;
    struct outlet *outlet;
    struct lane *lane;
};

void outlets_run(struct engine *engine)
{
    for (struct list *node;
         engine->steps_left-- > 0 && (node = list_pop(&engine->awake_outlets));) {
        struct outlet *outlet = OWNER(node, struct outlet, turn);
        outlet->run(engine, outlet);
    }
}

void outlet_offer(struct engine *engine, struct outlet *outlet, struct lane *lane)
{
    struct offer *offer = memory_resize(&engine->store.memory, NULL, sizeof *offer);
    *offer = (struct offer){.outlet = outlet, .lane = lane};
    list_append(&outlet->offers, &offer->in_outlet);
    list_append(&lane->offers, &offer->in_lane);
    outlet_wake(engine, outlet);
}

static void drop(struct offer *offer)
{
    list_remove(&offer->in_outlet);
    list_remove(&offer->in_lane);
    free(offer);
}

bool outlet_drop_offers(struct engine *engine, struct outlet *outlet)
{
    for (struct list *node; engine->steps_left-- > 0 && (node = list_pop(&outlet->offers));)
        drop(OWNER(node, struct offer, in_outlet));
    return list_is_empty(&outlet->offers);
}

void lane_withdraw(struct engine *engine, struct lane *lane)
{
    for (struct list *node; (node = list_pop(&lane->offers));) {
        struct offer *offer = OWNER(node, struct offer, in_lane);
        /* An outlet with nothing left may want to go. */
        outlet_wake(engine, offer->outlet);
        drop(offer);
    }
    lane->offered = false;
}

static int64_t rate_interval_ns(const struct queue *queue)
{
    struct rate rate = queue->settings.rate;
    return rate.count ? (rate.per_us * 1000 + rate.count - 1) / rate.count : 0;
}

static int64_t running_ns(const struct engine *engine)
{
    return (steady_now(engine) - engine->started_at) * 1000;
}

/* The last delivery may have been just before this run started. */
static int64_t first_wait_ns(const struct engine *engine, const struct queue *queue)
{
    int64_t stored_us = later(0, queue->settings.rate_opens_at - engine->started_at);
    return earlier(rate_interval_ns(queue), later(RATE_UNSAVED_NS_MAX, stored_us * 1000));
}

int64_t queue_opens_at(const struct engine *engine, const struct queue *queue)
{
    if (queue->settings.paused || queue_is_frozen(queue) || engine->phase != ENGINE_RUNNING)
        return NEVER;

    int64_t rate_ns = queue->rate_next_ns ? queue->rate_next_ns : first_wait_ns(engine, queue);
    return engine->started_at + later(queue->settings.restart_grace_us, rate_ns / 1000);
}

void queue_rate_changed(const struct engine *engine, struct queue *queue)
{
    queue->rate_next_ns =
        later(1, earlier(queue->rate_next_ns, running_ns(engine) + rate_interval_ns(queue)));
}

static void spend_rate(const struct engine *engine, struct queue *queue)
{
    if (!queue->settings.rate.count)
        return;
    int64_t now = running_ns(engine);
    int64_t from = now - queue->rate_next_ns <= RATE_SLACK_NS ? queue->rate_next_ns : now;
    queue->rate_next_ns = from + rate_interval_ns(queue);
    if (rate_interval_ns(queue) > RATE_UNSAVED_NS_MAX) {
        queue->settings.rate_opens_at = engine->started_at + queue->rate_next_ns / 1000;
        queue->rate_is_unsaved = true;
    }
}

static struct key key_of(const struct engine *engine, job_handle job)
{
    return steady_key(engine_job(engine, job), engine->mark.offset);
}

static job_handle first_of(struct engine *engine, struct order orders[CLOCK_COUNT])
{
    return walk_first(orders, &engine->store.jobs, engine->mark.offset);
}

/* The main lane shares its order with any lane that has the same destination. */
static job_handle next_ready(struct engine *engine, struct lane *lane)
{
    job_handle job = first_of(engine, lane->ready);
    struct queue *queue = lane->queue;
    struct text destination = queue->settings.route.destination;
    if (!job || !destination.size || !text_equal(destination, lane_destination(lane)))
        return job;
    struct name *name = names_find(&queue->lanes, destination);
    if (!name)
        return job;
    struct lane *twin = lane == queue->main ? OWNER(name, struct lane, name) : queue->main;
    job_handle other = first_of(engine, twin->ready);
    return other && key_before(key_of(engine, other), key_of(engine, job)) ? other : job;
}

/* Whether the queue must first catch up with the time: the job has expired, or an earlier one has
 * not been made ready yet. */
static bool queue_is_behind(struct engine *engine, struct queue *queue, job_handle job)
{
    const struct detail *detail = engine_detail(engine, job);
    if (detail && detail->deadline && detail->deadline <= steady_now(engine))
        return true;
    job_handle waiting = first_of(engine, queue->jobs[STATE_WAITING]);
    return waiting && key_of(engine, waiting).time <= steady_now(engine) &&
           key_before(key_of(engine, waiting), key_of(engine, job));
}

static bool is_durable(const struct engine *engine, const struct queue *queue, job_handle job)
{
    uint64_t durable = journal_durable_batch(engine->journal);
    struct key key = key_of(engine, job);
    for (int parity = 0; parity < 2; parity++) {
        if (engine->unsynced[parity].batch > durable &&
            engine->unsynced[parity].sequence <= key.sequence)
            return false;
        if (queue->unsynced[parity].batch > durable && queue->unsynced[parity].earliest <= key.time)
            return false;
    }
    return !engine->mark_is_stale && engine->mark_batch <= durable;
}

static void fetch_ahead(struct engine *engine, job_handle job)
{
    const struct job *first = engine_job(engine, job);
    job_handle next[FETCH_AHEAD_JOBS];
    size_t count =
        order_after(&engine_lane_of(engine, job)->ready[first->clock], &engine->store.jobs,
                    (struct key){first->time, first->sequence}, next, FETCH_AHEAD_JOBS);
    for (size_t at = 0; at < count; at++)
        journal_read_ahead(engine->journal, engine_job(engine, next[at])->body);
}

static void count_delivery(struct engine *engine, struct queue *queue, job_handle job)
{
    store_count(&engine->store, queue, COUNTER_DELIVERED);
    int64_t lateness = steady_now(engine) - ready_since(engine, job);
    struct store *store = &engine->store;
    histogram_add(&queue->tally.lateness, &store->memory, steady_now(engine), lateness);
    histogram_add(&store->tally.lateness, &store->memory, steady_now(engine), lateness);
}

static void bury_unreadable(struct engine *engine, job_handle job, const struct refusal *refusal)
{
    engine->setup.log(LOG_LEVEL_ERROR, "a job of queue %.*s is now dead: %s",
                      TEXT_ARGS(engine_lane_of(engine, job)->queue->name.text), refusal->message);
    lease_end_soon(engine, lease_begin(engine, job, 0),
                   &(struct ending){.kind = ENDING_FATAL, .error = text_of(refusal->message)});
}

/* On false the lane has been withdrawn, or has lost a job that could not be read. */
static bool take_from(struct engine *engine, struct lane *lane, struct delivery *delivery)
{
    struct queue *queue = lane->queue;
    job_handle job = next_ready(engine, lane);
    if (!job || queue_opens_at(engine, queue) > steady_now(engine) ||
        queue_is_behind(engine, queue, job)) {
        lane_withdraw(engine, lane);
        if (job)
            list_append(&queue->closed_lanes, &lane->parked);
        touch_lane(engine, lane);
        return false;
    }

    struct refusal refusal;
    enum journal_answer answer = JOURNAL_LATER;
    if (is_durable(engine, queue, job)) {
        answer = journal_read(engine->journal, engine_job(engine, job)->body, CHECK_ALL,
                              &delivery->body, &refusal);
        if (answer == JOURNAL_LATER)
            fetch_ahead(engine, job);
    }
    if (answer == JOURNAL_LATER) {
        lane_withdraw(engine, lane);
        wait_for_disk(engine, &engine->on_disk.lanes, &lane->parked);
    } else if (answer == JOURNAL_NO) {
        bury_unreadable(engine, job, &refusal);
    }
    if (answer != JOURNAL_YES)
        return false;

    const struct record *body = &delivery->body.record;
    struct job_status status = job_status(&engine->store.jobs, engine_job(engine, job));
    delivery->queue = queue;
    delivery->due_ms = as_wall_ms(engine, status_due(&status));
    delivery->lease =
        lease_begin(engine, job, body->job.options ? (uint32_t)body->job.options->attempts : 0);
    log_step(engine, job, body->job.id, "delivered");
    count_delivery(engine, queue, job);
    spend_rate(engine, queue);
    spend_bytes(engine, body->job.payload.size);
    return true;
}

static struct lane *lane_on_offer(struct list *node)
{
    return OWNER(node, struct offer, in_outlet)->lane;
}

bool outlet_take(struct engine *engine, struct outlet *outlet, struct delivery *delivery)
{
    for (struct list *node; (node = list_first(&outlet->offers));) {
        if (engine->steps_left-- <= 0) {
            outlet_wake(engine, outlet);
            return false;
        }
        if (outlet->turns++ % FORESIGHT_LANES_MAX == 0 && foresight_pays(&engine->store))
            foresee_list(&engine->store, &outlet->offers, lane_on_offer);
        struct lane *lane = lane_on_offer(node);
        list_append(&outlet->offers, node);
        if (!take_from(engine, lane, delivery))
            continue;
        /* Let the queue's other lanes find it closed first, and so be first when it opens. */
        if (lane->queue->lanes.count && queue_opens_at(engine, lane->queue) > steady_now(engine))
            engine->steps_left = 0;
        return true;
    }
    return false;
}
