#pragma once

/* The engine's insides, for the files of this folder. */

#include "daemon/core/store.h"
#include "daemon/core/walk.h"
#include "daemon/engine/engine.h"
#include "daemon/journal/journal.h"
#include "daemon/session/backpressure.h"

enum {
    /* Each kind of work gets this many steps of a slice. A step is about one job's worth. */
    SLICE_STEPS = 64,
    /* Bytes copied or checked that count as one step. */
    BYTES_PER_STEP = 2048,
};

/* Queues that a subscriber or a webhook waits on by name have their own timers and turns, so that
 * any number of others falling due together makes them no later. */
enum rank { RANK_AWAITED, RANK_OTHER, RANK_COUNT };

struct engine {
    struct engine_setup setup;
    struct journal *journal;
    struct zones *zones;
    uint64_t random;
    int steps_left; /* for the kind of work at hand */

    int64_t now[CLOCK_COUNT]; /* LONG_AGO during the replay */
    int64_t started_at;
    struct mark mark;
    bool mark_is_stale;
    uint64_t mark_batch; /* nothing is delivered until this is durable */
    /* For each of the two batches that may not be on disk yet: its first job's sequence number. */
    struct {
        uint64_t batch, sequence;
    } unsynced[2];
    uint32_t last_sweep;
    enum { ENGINE_RUNNING, ENGINE_DRAINING, ENGINE_STOPPING, ENGINE_CUT_OFF, ENGINE_STOPPED } phase;
    /* Once a replay has run out of memory, it only counts the jobs. */
    struct {
        uint64_t groups;
        int64_t jobs, jobs_max;
    } replay;

    struct schedule schedules[RANK_COUNT][CLOCK_COUNT];
    struct heap soonest[CLOCK_COUNT], oldest;

    /* What has work to do. */
    struct list changed_lanes[RANK_COUNT], awake_outlets, ending_leases, runnable_sessions;
    struct list pipelines; /* runnable sessions with many commands, which take longer turns */
    bool is_in_a_hurry;
    size_t receipts;
    /* What waits for room in the journal, for a sync or for a read. */
    struct {
        struct list lanes, queues, leases, sessions;
        struct timer retry;
    } on_disk;

    struct list sessions, attention;
    struct list holders[2]; /* sessions with output that waits for a batch, by its parity */
    uint64_t released_batch;
    size_t session_count, sessions_at_work;
    struct backpressure backpressure;
    struct timer crowd_timer;
    struct list drained_queues; /* oldest first */
    size_t drained_count;
    uint64_t memory_elsewhere;

    struct pool leases;
    struct names prefix_audiences;
    struct list prefix_list;
    uint32_t subscriber_count;

    struct names circuits;
    struct list senders, calls;

    struct store store;
};

static inline struct job *engine_job(const struct engine *engine, job_handle job)
{
    return job_at(&engine->store.jobs, job);
}

static inline struct detail *engine_detail(const struct engine *engine, job_handle job)
{
    return job_detail(&engine->store.jobs, engine_job(engine, job));
}

static inline struct lane *engine_lane_of(const struct engine *engine, job_handle job)
{
    return store_lane_of(&engine->store, engine_job(engine, job));
}

static inline int64_t steady_now(const struct engine *engine)
{
    return engine->now[STEADY_CLOCK];
}

static inline int64_t as_steady(const struct engine *engine, struct instant instant)
{
    return instant.clock == WALL_CLOCK ? instant.us - engine->mark.offset : instant.us;
}

static inline int64_t as_wall(const struct engine *engine, struct instant instant)
{
    return instant.clock == WALL_CLOCK ? instant.us : instant.us + engine->mark.offset;
}

/* Rounded down, so that no delivery looks early beside its own due time. */
static inline int64_t as_wall_ms(const struct engine *engine, struct instant instant)
{
    int64_t us = as_wall(engine, instant);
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

static inline void spend_bytes(struct engine *engine, size_t size)
{
    engine->steps_left -= (int)(size / BYTES_PER_STEP);
}

static inline enum rank rank_of(const struct queue *queue)
{
    return queue->audience || queue->lanes.count || queue->settings.route.destination.size
               ? RANK_AWAITED
               : RANK_OTHER;
}

/* Have the lane, and its queue, looked at again. */
static inline void touch_lane(struct engine *engine, struct lane *lane)
{
    struct list *changed = &engine->changed_lanes[rank_of(lane->queue)];
    list_join(changed, &lane->queue->main->turn);
    list_join(changed, &lane->turn);
}

static inline void set_timer(struct engine *engine, struct timer *timer, int64_t steady)
{
    schedule_set(&engine->schedules[RANK_AWAITED][STEADY_CLOCK], timer, steady);
}

/* Try again what waits for the disk, even if the disk has no news. */
void retry_disk_later(struct engine *engine);

/* Put `node` on one of the `on_disk` lists. */
static inline void wait_for_disk(struct engine *engine, struct list *list, struct list *node)
{
    list_append(list, node);
    retry_disk_later(engine);
}
