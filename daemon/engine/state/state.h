#pragma once

/* What an engine holds: the jobs, the journal that stores them, the clocks, and what waits. */

#include "daemon/core/budget.h"
#include "daemon/core/store.h"
#include "daemon/core/walk.h"
#include "daemon/engine/api/setup.h"
#include "daemon/journal/journal.h"

#include <assert.h>

/* Queues that a subscriber or a webhook waits on by name have their own timers and turns, so that
 * any number of others falling due together makes them no later. */
enum rank { RANK_AWAITED, RANK_OTHER, RANK_COUNT };

/* The room for each lease. Its holder may make it the first member of a struct of its own. */
enum { LEASE_BYTES = 168 };
enum { ID_FILTERS_MAX = 8 };

struct state {
    struct engine_setup setup;
    struct journal *journal;
    struct history *history;
    struct timer history_timer;
    struct zones *zones;
    uint64_t random;
    struct budget budget; /* for the kind of work at hand */
    enum activity activity;
    enum { ENGINE_RUNNING, ENGINE_DRAINING, ENGINE_STOPPING, ENGINE_CUT_OFF, ENGINE_STOPPED } phase;

    int64_t now[CLOCK_COUNT]; /* LONG_AGO during the replay */
    struct test_clock {
        struct reading shown;
        int64_t real_us;    /* the machine's uptime */
        struct list takers; /* their waits keep real time, so they look again every so often */
        int64_t look_at_us;
    } test_clock;
    int64_t started_at;
    struct checkpoint checkpoint;
    bool checkpoint_is_stale;
    uint64_t checkpoint_batch; /* nothing is delivered until this is durable */
    /* For each of the two batches that may not be on disk yet: its first job's sequence number. */
    struct {
        uint64_t batch, sequence;
    } unsynced[2];
    uint32_t last_sweep;
    struct id_filter *id_filters[ID_FILTERS_MAX]; /* any may be NULL */

    struct schedule schedules[RANK_COUNT][CLOCK_COUNT];
    bool has_due_jobs; /* a timer has said so since engine_take_urgency */
    /* What has work to do. */
    struct list changed_lanes[RANK_COUNT], ending_leases, woken_commands, woken_takers;
    /* What waits for room in the journal, for a sync or for a read. */
    struct {
        struct list lanes, queues, groups, leases, commands;
        struct timer retry;
    } on_disk;

    /* Kept up by the layers above, for the limits. */
    size_t client_count, subscription_count, drained_count;
    uint64_t memory_elsewhere, sources_elsewhere;

    /* See notices.h. */
    struct notices {
        struct names all;
        struct list fresh, sent, stored, refused, retried;
        size_t sent_count;
        bool awaits_disk;
        struct timer retry;
    } notices;

    struct names sources; /* see sources.h */

    /* See trending.h. */
    struct trending {
        int64_t offset; /* of the trends' clock from the steady one */
        struct trend_slot *slots;
        size_t count, most, hand;
    } trending;

    struct pool leases;
    struct index receipts; /* of the leases that have one */
    struct list detached_leases;
    size_t detached_count;
    /* From the replay: those that the last run saved. */
    struct saved_lease *saved_leases;
    size_t saved_lease_count;
    struct store store;
};

/* Of a zeroed state. False when out of memory. */
bool state_init(struct state *state, const struct engine_setup *setup);
/* Destroy the journal and remove the queues first. */
void state_deinit(struct state *state);

/* Tell the observer, if there is one. */
#define OBSERVE(state, event, ...)                                                                 \
    ((state)->setup.observer ? (state)->setup.observer->event(__VA_ARGS__) : (void)0)

/* Every record goes through here. The caller has reserved room for it. */
record_ref state_append(struct state *state, const struct record *record);

/* Put `node` on one of the `on_disk` lists. */
void wait_for_disk(struct state *state, struct list *list, struct list *node);
/* Try again what waits for the disk, even if the disk has no news. */
void retry_disk_later(struct state *state);
void retry_disk_now(struct state *state);

/* Returns the one before, to be put back. */
static inline enum activity begin_activity(struct state *state, enum activity activity)
{
    enum activity before = state->activity;
    state->activity = activity;
    return before;
}

static inline struct job *state_job(const struct state *state, job_handle job)
{
    return job_at(&state->store.jobs, job);
}

static inline struct detail *state_detail(const struct state *state, job_handle job)
{
    return job_detail(&state->store.jobs, state_job(state, job));
}

static inline struct lane *state_lane_of(const struct state *state, job_handle job)
{
    return store_lane_of(&state->store, state_job(state, job));
}

/* NULL unless the job is linked to one. */
static inline struct group *state_group_of(const struct state *state, job_handle job)
{
    const struct label *label = job_label(&state->store.jobs, state_job(state, job));
    return label && label->group ? group_at(&state->store.groups, label->group) : NULL;
}

static inline int64_t steady_now(const struct state *state)
{
    return state->now[STEADY_CLOCK];
}

static inline int64_t as_steady(const struct state *state, struct instant instant)
{
    return instant.clock == WALL_CLOCK ? instant.us - state->checkpoint.offset : instant.us;
}

static inline int64_t as_wall(const struct state *state, struct instant instant)
{
    return instant.clock == WALL_CLOCK ? instant.us : instant.us + state->checkpoint.offset;
}

static inline struct instant as_on(const struct state *state, enum clock_kind clock,
                                   struct instant instant)
{
    return (struct instant){
        clock == WALL_CLOCK ? as_wall(state, instant) : as_steady(state, instant), clock};
}

/* Rounded down, so that no delivery looks early beside its own due time. */
static inline int64_t as_wall_ms(const struct state *state, struct instant instant)
{
    int64_t us = as_wall(state, instant);
    return us / US_PER_MS - (us % US_PER_MS < 0);
}

static inline int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline void spend_bytes(struct state *state, size_t size)
{
    budget_spend(&state->budget, size / BYTES_PER_STEP);
}

static inline enum rank rank_of(const struct queue *queue)
{
    return queue->subscribers || queue->lanes.count || queue->settings.destination.size
               ? RANK_AWAITED
               : RANK_OTHER;
}

/* Have the lane, and its queue, looked at again. */
static inline void touch_lane(struct state *state, struct lane *lane)
{
    struct list *changed = &state->changed_lanes[rank_of(lane->queue)];
    list_join(changed, &lane->queue->main->turn);
    list_join(changed, &lane->turn);
}

static inline void set_timer(struct state *state, struct timer *timer, int64_t steady)
{
    schedule_set(&state->schedules[RANK_AWAITED][STEADY_CLOCK], timer, steady);
}
