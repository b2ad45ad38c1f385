#include "daemon/calendar/calendar.h"
#include "daemon/engine/changes.h"
#include "daemon/engine/client.h"
#include "daemon/engine/clocks.h"
#include "daemon/engine/compaction.h"
#include "daemon/engine/crowd.h"
#include "daemon/engine/limits.h"
#include "daemon/engine/upkeep.h"
#include "daemon/engine/webhooks.h"

#include <stdlib.h>

/* Let all that waited for the disk try again. */
static void wake_from_disk(struct engine *engine)
{
    for (struct list *node; (node = list_pop(&engine->on_disk.lanes));)
        touch_lane(engine, OWNER(node, struct lane, parked));
    for (struct list *node; (node = list_pop(&engine->on_disk.queues));)
        touch_lane(engine, OWNER(node, struct queue, parked)->main);
    list_splice(&engine->on_disk.leases, &engine->ending_leases);
    list_splice(&engine->ending_leases, &engine->on_disk.leases);
    list_splice(&engine->runnable_sessions, &engine->on_disk.sessions);
}

static void retry_fired(void *engine, struct timer *timer)
{
    (void)timer;
    wake_from_disk(engine);
}

void retry_disk_later(struct engine *engine)
{
    struct timer *retry = &engine->on_disk.retry;
    if (!timer_is_set(retry))
        set_timer(engine, retry, steady_now(engine) + JOURNAL_RETRY_US);
}

static void expect_records(void *context, const struct digest *digests, size_t count)
{
    struct engine *engine = context;
    if (!engine->replay.jobs_max && !limits_allow_replay(engine))
        engine->replay.jobs = engine->replay.jobs_max = (int64_t)engine_job_count(engine) + 1;
    prefetch_jobs(engine, digests, count);
}

static void visit_record(void *context, const struct record *record, record_ref ref)
{
    struct engine *engine = context;
    if (!engine->replay.jobs_max) {
        replay_record(engine, record, ref);
        return;
    }
    engine->replay.jobs += (record->type == RECORD_JOB) - (record->type == RECORD_END);
    engine->replay.jobs_max = later(engine->replay.jobs_max, engine->replay.jobs);
}

struct engine *engine_create(const struct engine_setup *setup, struct refusal *refusal)
{
    struct engine *engine = calloc(1, sizeof *engine);
    struct zones *zones = engine ? zones_create() : NULL;
    if (!zones) {
        free(engine);
        refuse(refusal, ERROR_FULL, "out of memory");
        return NULL;
    }
    engine->setup = *setup;
    engine->zones = zones;
    engine->random = engine->prefix_audiences.seed = engine->circuits.seed = setup->seed;
    engine->on_disk.retry.fire = retry_fired;
    engine->last_sweep = SWEEP_NUMBER_FIRST;
    engine->backpressure = backpressure_within(setup->memory_bytes_max);
    store_init(&engine->store, setup->seed);
    pool_init(&engine->leases, &engine->store.memory, sizeof(struct lease));
    for (int clock = 0; clock < CLOCK_COUNT; clock++) {
        engine->now[clock] = LONG_AGO;
        for (int rank = 0; rank < RANK_COUNT; rank++)
            engine->schedules[rank][clock].memory = &engine->store.memory;
    }
    engine->journal = journal_create(setup->storage, &engine->store.memory);
    struct journal_visitor visitor = {engine, expect_records, visit_record};
    if (!journal_replay(engine->journal, visitor, setup->payload_bytes_max, refusal) ||
        (engine->replay.jobs_max && !limits_refuse_start(engine, refusal))) {
        engine_destroy(engine);
        return NULL;
    }
    engine->released_batch = journal_durable_batch(engine->journal);
    return engine;
}

void engine_destroy(struct engine *engine)
{
    assert(!engine->session_count);
    journal_destroy(engine->journal);
    leases_discard(&engine->ending_leases);
    leases_discard(&engine->on_disk.leases);
    for (struct name *name; (name = names_any(&engine->store.queues));)
        upkeep_remove_queue(engine, OWNER(name, struct queue, name));
    webhooks_deinit(engine);
    /* All that are left are audiences with nobody in them, which free themselves. */
    engine->steps_left = INT32_MAX;
    outlets_run(engine);
    names_deinit(&engine->prefix_audiences);
    for (int clock = 0; clock < CLOCK_COUNT; clock++) {
        for (int rank = 0; rank < RANK_COUNT; rank++)
            schedule_deinit(&engine->schedules[rank][clock]);
        heap_deinit(&engine->soonest[clock]);
    }
    heap_deinit(&engine->oldest);
    pool_deinit(&engine->leases);
    store_deinit(&engine->store);
    zones_destroy(engine->zones);
    free(engine);
}

static void give_slice(struct engine *engine, void (*work)(struct engine *engine))
{
    engine->steps_left = SLICE_STEPS;
    work(engine);
}

bool engine_has_work(struct engine *engine)
{
    return !list_is_empty(&engine->changed_lanes[RANK_AWAITED]) ||
           !list_is_empty(&engine->changed_lanes[RANK_OTHER]) ||
           !list_is_empty(&engine->awake_outlets) || !list_is_empty(&engine->ending_leases) ||
           !list_is_empty(&engine->runnable_sessions) || !list_is_empty(&engine->pipelines) ||
           engine_next_uptime(engine) <= steady_now(engine) - engine->mark.bias;
}

bool engine_run(struct engine *engine)
{
    crowd_watch(engine);
    if (journal_poll(engine->journal)) {
        outputs_release(engine);
        wake_from_disk(engine);
        set_timer(engine, &engine->on_disk.retry, NEVER);
    }
    for (int clock = 0; clock < CLOCK_COUNT; clock++)
        for (int rank = 0; rank < RANK_COUNT; rank++)
            schedule_advance(&engine->schedules[rank][clock], engine->now[clock], SLICE_STEPS,
                             engine);
    /* A stored steady time means nothing without the mark before it. If there is no room for that
     * at all, there is none for any other record. */
    if (mark_save(engine) == JOURNAL_LATER && !engine->mark_batch)
        return false;

    give_slice(engine, leases_run);
    give_slice(engine, upkeep_run);
    give_slice(engine, outlets_run);
    give_slice(engine, sessions_run);
    engine->steps_left = 2 * SLICE_STEPS;
    bool compacted = engine->phase != ENGINE_STOPPED && compaction_run(engine);
    if (compacted)
        list_splice(&engine->runnable_sessions, &engine->on_disk.sessions);

    bool trimmed = jobs_trim(&engine->store.jobs) || pool_trim(&engine->store.lanes) ||
                   pool_trim(&engine->leases);

    if ((engine->phase == ENGINE_STOPPING || engine->phase == ENGINE_CUT_OFF) &&
        !engine->sessions_at_work && !engine->leases.count) {
        engine->phase = ENGINE_STOPPED;
        engine->mark.running = false;
        engine->mark_is_stale = true;
        return true;
    }
    return compacted || trimmed || engine_has_work(engine);
}

bool engine_take_hurry(struct engine *engine)
{
    bool was_in_a_hurry = engine->is_in_a_hurry;
    engine->is_in_a_hurry = false;
    return was_in_a_hurry;
}

size_t engine_take_receipts(struct engine *engine)
{
    size_t receipts = engine->receipts;
    engine->receipts = 0;
    return receipts;
}

bool engine_awaits_answers(const struct engine *engine)
{
    return engine->leases.count && engine->store.tally.jobs[STATE_READY];
}

bool engine_is_at_rest(const struct engine *engine)
{
    return !engine->leases.count && journal_last_batch(engine->journal) == engine->released_batch;
}

void engine_commit(struct engine *engine)
{
    journal_commit(engine->journal);
}

static int64_t next_on(struct engine *engine, enum clock_kind clock)
{
    return earlier(schedule_next(&engine->schedules[RANK_AWAITED][clock]),
                   schedule_next(&engine->schedules[RANK_OTHER][clock]));
}

int64_t engine_next_uptime(struct engine *engine)
{
    int64_t steady = next_on(engine, STEADY_CLOCK);
    int64_t wall = next_on(engine, WALL_CLOCK);
    if (wall != NEVER)
        steady = earlier(steady, wall - engine->mark.offset);
    return steady == NEVER ? NEVER : steady - engine->mark.bias;
}

void engine_refresh(struct engine *engine, bool logs_steps)
{
    engine->setup.logs_steps = logs_steps;
    webhooks_refresh(engine);
    LIST_EACH (node, &engine->sessions)
        session_refresh(OWNER(node, struct session, in_engine));
}

void engine_drain(struct engine *engine)
{
    engine->phase = ENGINE_DRAINING;
}

bool engine_is_delivering(const struct engine *engine)
{
    return engine->leases.count != 0;
}

static void wake_sessions(struct engine *engine)
{
    LIST_EACH (node, &engine->sessions)
        session_wake(OWNER(node, struct session, in_engine));
}

void engine_stop(struct engine *engine)
{
    engine->phase = ENGINE_STOPPING;
    wake_sessions(engine);
}

void engine_cut_off(struct engine *engine)
{
    if (engine->phase >= ENGINE_CUT_OFF)
        return;
    engine->phase = ENGINE_CUT_OFF;
    webhooks_forget_calls(engine);
    wake_sessions(engine);
}

bool engine_has_stopped(const struct engine *engine)
{
    return engine->phase == ENGINE_STOPPED && !engine->mark_is_stale &&
           engine->mark_batch <= journal_durable_batch(engine->journal);
}

int engine_failure(const struct engine *engine)
{
    return journal_failure(engine->journal);
}

uint64_t engine_job_count(const struct engine *engine)
{
    return engine->store.jobs.records.count;
}
