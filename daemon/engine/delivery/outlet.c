#include "daemon/engine/delivery/outlet.h"

#include "daemon/core/histogram.h"
#include "daemon/core/prefetch.h"
#include "daemon/engine/delivery/throttle.h"
#include "daemon/engine/delivery/turns.h"
#include "daemon/engine/state/apply.h"
#include "daemon/engine/state/firing.h"
#include "daemon/engine/state/sweep.h"
#include "daemon/engine/state/trending.h"

#include <stdlib.h>

enum {
    /* How many jobs behind one that is not in the page cache are fetched along with it. */
    FETCH_AHEAD_JOBS = 16,
    PREFETCHED_JOBS = 32,
    /* A job that keeps failing to be read lets others pass, and is tried again this much later. */
    UNREADABLE_RETRY_US = 60 * 1000 * 1000,
};

struct offer {
    struct list in_outlet, in_lane;
    struct outlet *outlet;
    struct lane *lane;
};

/* The offers of one priority, while the outlet has some of a higher one. */
struct level {
    struct list in_outlet, offers;
    int64_t priority;
};

void outlets_run(struct outlets *outlets)
{
    for (struct list *node;
         budget_take(&outlets->state->budget) && (node = list_pop(&outlets->awake));) {
        struct outlet *outlet = OWNER(node, struct outlet, turn);
        outlet->run(outlet);
    }
}

/* It goes in before `next`, which may be the head of the list. */
static struct level *add_level(struct outlet *outlet, struct list *next, int64_t priority)
{
    struct level *level = memory_zeroed(&outlet->all->state->store.memory, sizeof *level);
    level->priority = priority;
    list_append(next, &level->in_outlet);
    return level;
}

static struct list *offers_of(struct outlet *outlet, int64_t priority)
{
    if (priority > outlet->priority && !list_is_empty(&outlet->offers)) {
        struct list *first = list_first(&outlet->lower);
        list_splice(&add_level(outlet, first ? first : &outlet->lower, outlet->priority)->offers,
                    &outlet->offers);
    }
    if (list_is_empty(&outlet->offers))
        outlet->priority = priority;
    if (priority == outlet->priority)
        return &outlet->offers;
    LIST_EACH (node, &outlet->lower) {
        struct level *level = OWNER(node, struct level, in_outlet);
        if (level->priority <= priority)
            return &(level->priority == priority ? level : add_level(outlet, node, priority))
                        ->offers;
    }
    return &add_level(outlet, &outlet->lower, priority)->offers;
}

void outlet_offer(struct outlet *outlet, struct lane *lane)
{
    struct offer *offer = memory_resize(&outlet->all->state->store.memory, NULL, sizeof *offer);
    *offer = (struct offer){.outlet = outlet, .lane = lane};
    list_append(offers_of(outlet, lane->queue->settings.priority), &offer->in_outlet);
    list_append(&lane->offers, &offer->in_lane);
    outlet_wake(outlet);
}

static void drop(struct offer *offer)
{
    struct outlet *outlet = offer->outlet;
    list_remove(&offer->in_outlet);
    list_remove(&offer->in_lane);
    free(offer);
    for (struct list *node; list_is_empty(&outlet->offers) && (node = list_pop(&outlet->lower));) {
        struct level *level = OWNER(node, struct level, in_outlet);
        outlet->priority = level->priority;
        list_splice(&outlet->offers, &level->offers);
        free(level);
    }
}

bool outlet_drop_offers(struct outlet *outlet)
{
    for (struct list *node;
         budget_take(&outlet->all->state->budget) && (node = list_pop(&outlet->offers));)
        drop(OWNER(node, struct offer, in_outlet));
    return list_is_empty(&outlet->offers);
}

void lane_withdraw(struct lane *lane)
{
    for (struct list *node; (node = list_pop(&lane->offers));) {
        struct offer *offer = OWNER(node, struct offer, in_lane);
        /* An outlet with nothing left may want to go. */
        outlet_wake(offer->outlet);
        drop(offer);
    }
    lane->offered = lane->is_rerouted = false;
}

/* Whether the queue must first catch up with the time: the job has expired, or an earlier one has
 * not been made ready yet. */
static bool queue_is_behind(struct state *state, struct queue *queue, job_handle job)
{
    int64_t expiry = expiry_of(state, job);
    if (expiry && expiry <= steady_now(state)) {
        /* The setting or the wall clock may have changed since the job was filed. */
        store_set_deadline(&state->store, job, expiry);
        return true;
    }
    job_handle waiting =
        walk_first(queue->jobs[STATE_WAITING], &state->store.jobs, state->checkpoint.offset);
    return waiting && key_of(state, waiting).time <= steady_now(state) &&
           key_before(key_of(state, waiting), key_of(state, job));
}

static bool is_durable(const struct state *state, const struct queue *queue, job_handle job)
{
    uint64_t durable = journal_durable_batch(state->journal);
    struct key key = key_of(state, job);
    for (int parity = 0; parity < 2; parity++) {
        if (state->unsynced[parity].batch > durable &&
            state->unsynced[parity].sequence <= key.sequence)
            return false;
        if (queue->unsynced[parity].batch > durable && queue->unsynced[parity].earliest <= key.time)
            return false;
    }
    return !state->checkpoint_is_stale && state->checkpoint_batch <= durable;
}

/* The jobs that are likely to be taken after this one. */
static size_t jobs_after(struct state *state, job_handle job, job_handle *next, size_t count_max)
{
    const struct job *first = state_job(state, job);
    struct lane *lane = state_lane_of(state, job);
    struct order *orders =
        state_group_of(state, job) ? lane->queue->jobs[STATE_READY] : lane->ready;
    return order_after(&orders[first->clock], &state->store.jobs,
                       (struct key){first->time, first->sequence}, next, count_max);
}

static void fetch_ahead(struct state *state, job_handle job)
{
    job_handle next[FETCH_AHEAD_JOBS];
    size_t count = jobs_after(state, job, next, FETCH_AHEAD_JOBS);
    for (size_t at = 0; at < count; at++)
        journal_read_ahead(state->journal, state_job(state, next[at])->body);
}

/* Many at a time, so that their waits for memory overlap. */
static void prefetch_ahead(struct state *state, const struct queue *queue, job_handle job)
{
    if (queue->tally.counters[COUNTER_DELIVERED] % PREFETCHED_JOBS ||
        !journal_takes_prefetches(state->journal))
        return;
    job_handle next[PREFETCHED_JOBS];
    record_ref bodies[PREFETCHED_JOBS];
    size_t count = jobs_after(state, job, next, PREFETCHED_JOBS);
    for (size_t at = 0; at < count; at++)
        bodies[at] = state_job(state, next[at])->body;
    for (size_t at = 0; at < count; at++)
        journal_prefetch(state->journal, bodies[at]);
}

static void count_delivery(struct state *state, struct queue *queue, job_handle job)
{
    store_count(&state->store, queue, COUNTER_DELIVERED);
    int64_t lateness = steady_now(state) - ready_since(state, job);
    struct store *store = &state->store;
    histogram_add(&queue->tally.lateness, &store->memory, steady_now(state), lateness);
    histogram_add(&store->tally.lateness, &store->memory, steady_now(state), lateness);
    trend_add_lateness(store->tally.trend, trend_now(state), lateness);
    if (queue->tally.trend)
        trend_add_lateness(queue->tally.trend, trend_now(state), lateness);
}

/* A read that failed costs no attempt. Only a damaged record does not get another try. */
static enum journal_answer put_aside(struct state *state, job_handle job, enum retrieval read,
                                     struct text error)
{
    size_t size = JOB_CHANGE_BYTES_MAX + error.size;
    enum journal_answer room =
        read == RETRIEVAL_DAMAGED ? prepare_failure(state, job, error, &size) : JOURNAL_YES;
    if (room == JOURNAL_YES)
        room = journal_reserve(state->journal, size, USE_STATUS);
    if (room != JOURNAL_YES)
        return room;
    struct job_status status = status_of(state, job);
    if (read == RETRIEVAL_DAMAGED) {
        end_firing(state, job, &status, STATE_DEAD, error);
        return JOURNAL_YES;
    }
    status_set_retry(&status,
                     (struct instant){steady_now(state) + UNREADABLE_RETRY_US, STEADY_CLOCK});
    change_job(state, job, &status, LAST_ERROR_SET, error);
    return JOURNAL_YES;
}

/* JOURNAL_YES with the job's body read. JOURNAL_NO if it has left its lane instead. */
static enum journal_answer fetch(struct state *state, job_handle job, struct decoded *body)
{
    const struct job *next = state_job(state, job);
    if (next->time > state->now[next->clock]) {
        /* The wall clock has gone back. */
        shift_job(state, job, STATE_WAITING);
        return JOURNAL_NO;
    }
    struct queue *queue = state_lane_of(state, job)->queue;
    if (queue->sweep) {
        uint32_t ready = queue->tally.jobs[STATE_READY];
        if (sweep_job(state, job, TEXT("")) != JOURNAL_YES) {
            fetch_ahead(state, job);
            return JOURNAL_LATER;
        }
        if (queue->tally.jobs[STATE_READY] != ready)
            return JOURNAL_NO;
    }
    if (!is_durable(state, queue, job) ||
        (skip_time_of(state, job) &&
         journal_reserve(state->journal, JOB_CHANGE_BYTES_MAX, USE_STATUS) != JOURNAL_YES))
        return JOURNAL_LATER;
    prefetch_ahead(state, queue, job);
    struct error err;
    enum retrieval read = read_record(state, next->body, CHECK_ALL, body, &err);
    if (read == RETRIEVAL_DONE)
        return JOURNAL_YES;
    if (read == RETRIEVAL_PENDING)
        fetch_ahead(state, job);
    return read > RETRIEVAL_FAILED &&
                   put_aside(state, job, read, text_of(err.message)) == JOURNAL_YES
               ? JOURNAL_NO
               : JOURNAL_LATER;
}

static void park(struct state *state, struct lane *lane)
{
    lane_withdraw(lane);
    wait_for_disk(state, &state->on_disk.lanes, &lane->parked);
}

/* A backlog's ACKs can outrun history, and then every queue would have to wait. */
static bool must_slow_down(const struct state *state, const struct queue *queue)
{
    return queue->tally.counters[COUNTER_DELIVERED] % SLICE_STEPS == 0 &&
           queue->tally.jobs[STATE_READY] > SLICE_STEPS && journal_events_pile_up(state->journal);
}

/* On TAKE_NOTHING the lane has been withdrawn, or has lost its first job. */
static enum take_result take_from(struct state *state, struct lane *lane, bool takes_suspects,
                                  struct delivery *delivery)
{
    struct queue *queue = lane->queue;
    job_handle job = lane->is_rerouted ? 0 : turns_next(state, lane);
    if (!job || queue_opens_at(state, queue) > steady_now(state) ||
        queue_is_behind(state, queue, job)) {
        lane_withdraw(lane);
        if (job)
            list_append(&queue->closed_lanes, &lane->parked);
        touch_lane(state, lane);
        return TAKE_NOTHING;
    }

    enum journal_answer answer = fetch(state, job, &delivery->body);
    if (answer == JOURNAL_LATER)
        park(state, lane);
    if (answer != JOURNAL_YES)
        return TAKE_NOTHING;

    const struct record *body = &delivery->body.record;
    struct job_status status = job_status(&state->store.jobs, state_job(state, job));
    delivery->is_suspect = status.progress.is_suspect;
    if (delivery->is_suspect && !takes_suspects)
        return TAKE_SUSPECT;
    delivery->queue = queue;
    delivery->due_us = as_wall(state, status_due(&status));
    delivery->due_ms = as_wall_ms(state, status_due(&status));
    delivery->firing = status.progress.fired + 1;
    delivery->lease = lease_begin(state, job, body->job.options);
    /* Or a restart would take it for missed. */
    if (skip_time_of(state, job))
        mark_as_started(state, job);
    turns_pass(state, lane, delivery->lease);
    log_step(state, job, body->job.id, "delivered");
    count_delivery(state, queue, job);
    queue_spend_rate(state, queue);
    spend_bytes(state, body->job.payload.size);
    if (must_slow_down(state, queue))
        park(state, lane);
    return TAKE_DONE;
}

static struct lane *lane_on_offer(struct list *node)
{
    return OWNER(node, struct offer, in_outlet)->lane;
}

enum take_result outlet_take(struct outlet *outlet, bool takes_suspects, struct delivery *delivery)
{
    struct state *state = outlet->all->state;
    for (struct list *node; (node = list_first(&outlet->offers));) {
        if (!budget_take(&state->budget)) {
            outlet_wake(outlet);
            return TAKE_NOTHING;
        }
        if (outlet->turns++ % PREFETCHED_LANES_MAX == 0 && prefetch_pays(&state->store))
            prefetch_listed_lanes(&state->store, &outlet->offers, lane_on_offer);
        struct lane *lane = lane_on_offer(node);
        list_append(&outlet->offers, node);
        int64_t priority = outlet->priority;
        enum take_result result = take_from(state, lane, takes_suspects, delivery);
        /* The higher queue may have more jobs to make ready. */
        if (outlet->priority < priority)
            state->budget.steps = 0;
        if (result == TAKE_NOTHING)
            continue;
        if (result == TAKE_SUSPECT)
            list_prepend(&outlet->offers, node);
        /* Let the queue's other lanes find it closed first, and so be first when it opens. */
        if (lane->queue->lanes.count && queue_opens_at(state, lane->queue) > steady_now(state))
            state->budget.steps = 0;
        return result;
    }
    return TAKE_NOTHING;
}
