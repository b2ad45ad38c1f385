#include "daemon/engine/outlet.h"

#include "daemon/core/foresight.h"
#include "daemon/core/histogram.h"
#include "daemon/engine/changes.h"
#include "daemon/engine/sweep.h"

#include <stdlib.h>

enum {
    /* A rate makes up for a wake-up that was this late, or a high one could never be reached. */
    RATE_SLACK_NS = 200 * 1000,
    /* A faster rate waits one interval after a restart. A slower one stores where it is. */
    RATE_UNSAVED_NS_MAX = 1000 * 1000 * 1000,
    /* How many jobs behind one that is not in the page cache are fetched along with it. */
    FETCH_AHEAD_JOBS = 16,
    /* A job that keeps failing to be read lets others pass, and is tried again this much later. */
    UNREADABLE_RETRY_US = 60 * 1000 * 1000,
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
    if (queue->settings.paused || sweep_holds_deliveries(queue) || engine->phase != ENGINE_RUNNING)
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
    int64_t expiry = expiry_of(engine, job);
    if (expiry && expiry <= steady_now(engine)) {
        /* The setting or the wall clock may have changed since the job was filed. */
        store_set_deadline(&engine->store, job, expiry);
        return true;
    }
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

/* A read that failed costs no attempt. Only a damaged record does not get another try. */
static enum journal_answer put_aside(struct engine *engine, job_handle job, enum retrieval read,
                                     struct text error)
{
    enum journal_answer room =
        journal_reserve(engine->journal, JOB_CHANGE_BYTES_MAX + error.size, USE_STATUS);
    if (room != JOURNAL_YES)
        return room;
    struct job_status status = status_of(engine, job);
    if (read == RETRIEVAL_DAMAGED) {
        end_firing(engine, job, &status, STATE_DEAD, error);
        return JOURNAL_YES;
    }
    status_set_retry(&status,
                     (struct instant){steady_now(engine) + UNREADABLE_RETRY_US, STEADY_CLOCK});
    change_job(engine, job, &status, NOTE_SET, error);
    return JOURNAL_YES;
}

/* JOURNAL_YES with the job's body read. JOURNAL_NO if it has left its lane instead. */
static enum journal_answer fetch(struct engine *engine, job_handle job, struct decoded *body)
{
    const struct job *next = engine_job(engine, job);
    if (next->time > engine->now[next->clock]) {
        /* The wall clock has gone back. */
        shift_job(engine, job, STATE_WAITING);
        return JOURNAL_NO;
    }
    struct queue *queue = engine_lane_of(engine, job)->queue;
    if (queue->sweep) {
        uint32_t ready = queue->tally.jobs[STATE_READY];
        if (sweep_job(engine, job, TEXT("")) != JOURNAL_YES) {
            fetch_ahead(engine, job);
            return JOURNAL_LATER;
        }
        if (queue->tally.jobs[STATE_READY] != ready)
            return JOURNAL_NO;
    }
    if (!is_durable(engine, queue, job))
        return JOURNAL_LATER;
    struct refusal refusal;
    enum retrieval read = read_record(engine, next->body, CHECK_ALL, body, &refusal);
    if (read == RETRIEVAL_DONE)
        return JOURNAL_YES;
    if (read == RETRIEVAL_PENDING)
        fetch_ahead(engine, job);
    return read > RETRIEVAL_FAILED &&
                   put_aside(engine, job, read, text_of(refusal.message)) == JOURNAL_YES
               ? JOURNAL_NO
               : JOURNAL_LATER;
}

/* On TAKE_NOTHING the lane has been withdrawn, or has lost its first job. */
static enum take_result take_from(struct engine *engine, struct lane *lane, bool takes_suspects,
                                  struct delivery *delivery)
{
    struct queue *queue = lane->queue;
    job_handle job = next_ready(engine, lane);
    if (!job || queue_opens_at(engine, queue) > steady_now(engine) ||
        queue_is_behind(engine, queue, job)) {
        lane_withdraw(engine, lane);
        if (job)
            list_append(&queue->closed_lanes, &lane->parked);
        touch_lane(engine, lane);
        return TAKE_NOTHING;
    }

    enum journal_answer answer = fetch(engine, job, &delivery->body);
    if (answer == JOURNAL_LATER) {
        lane_withdraw(engine, lane);
        wait_for_disk(engine, &engine->on_disk.lanes, &lane->parked);
    }
    if (answer != JOURNAL_YES)
        return TAKE_NOTHING;

    const struct record *body = &delivery->body.record;
    struct job_status status = job_status(&engine->store.jobs, engine_job(engine, job));
    delivery->is_suspect = status.history.is_suspect;
    if (delivery->is_suspect && !takes_suspects)
        return TAKE_SUSPECT;
    delivery->queue = queue;
    delivery->due_ms = as_wall_ms(engine, status_due(&status));
    delivery->lease =
        lease_begin(engine, job, body->job.options ? (uint32_t)body->job.options->attempts : 0);
    log_step(engine, job, body->job.id, "delivered");
    count_delivery(engine, queue, job);
    spend_rate(engine, queue);
    spend_bytes(engine, body->job.payload.size);
    return TAKE_DONE;
}

static struct lane *lane_on_offer(struct list *node)
{
    return OWNER(node, struct offer, in_outlet)->lane;
}

enum take_result outlet_take(struct engine *engine, struct outlet *outlet, bool takes_suspects,
                             struct delivery *delivery)
{
    for (struct list *node; (node = list_first(&outlet->offers));) {
        if (engine->steps_left-- <= 0) {
            outlet_wake(engine, outlet);
            return TAKE_NOTHING;
        }
        if (outlet->turns++ % FORESIGHT_LANES_MAX == 0 && foresight_pays(&engine->store))
            foresee_list(&engine->store, &outlet->offers, lane_on_offer);
        struct lane *lane = lane_on_offer(node);
        list_append(&outlet->offers, node);
        enum take_result result = take_from(engine, lane, takes_suspects, delivery);
        if (result == TAKE_NOTHING)
            continue;
        if (result == TAKE_SUSPECT)
            list_prepend(&outlet->offers, node);
        /* Let the queue's other lanes find it closed first, and so be first when it opens. */
        if (lane->queue->lanes.count && queue_opens_at(engine, lane->queue) > steady_now(engine))
            engine->steps_left = 0;
        return result;
    }
    return TAKE_NOTHING;
}
