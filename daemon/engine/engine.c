#include "daemon/engine/engine.h"

#include "daemon/calendar/calendar.h"
#include "daemon/engine/commands/dispatch.h"
#include "daemon/engine/commands/take.h"
#include "daemon/engine/delivery/detached.h"
#include "daemon/engine/state/clock.h"
#include "daemon/engine/state/compaction.h"
#include "daemon/engine/state/id_filter.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/notices.h"
#include "daemon/engine/state/replay.h"
#include "daemon/engine/state/sources.h"
#include "daemon/engine/state/trending.h"

#include <stdlib.h>

struct engine {
    struct outlets outlets;
    struct consumers consumers;
    struct webhooks webhooks;
    struct scheduler scheduler;
    struct state state;
};

struct engine *engine_create(const struct engine_setup *setup, struct error *err)
{
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine || !state_init(&engine->state, setup)) {
        free(engine);
        error_set(err, ERROR_FULL, "out of memory");
        return NULL;
    }
    struct state *state = engine->outlets.state = &engine->state;
    engine->consumers = (struct consumers){state, &engine->outlets, .prefixes.seed = setup->seed};
    engine->webhooks = (struct webhooks){state, &engine->outlets, .circuits.seed = setup->seed};
    engine->scheduler =
        (struct scheduler){state, .consumers = &engine->consumers, .webhooks = &engine->webhooks};
    if (replay_journal(state, err))
        return engine;
    engine_destroy(engine);
    return NULL;
}

void engine_destroy(struct engine *engine)
{
    struct state *state = &engine->state;
    assert(!state->client_count);
    journal_destroy(state->journal);
    leases_discard(state);
    notices_discard(state);
    sources_discard(state);
    id_filters_discard(state);
    scheduler_deinit(&engine->scheduler);
    trending_deinit(state);
    webhooks_deinit(&engine->webhooks);
    /* All that are left are subscriber sets with nobody in them, which free themselves. */
    state->budget.steps = INT32_MAX;
    outlets_run(&engine->outlets);
    names_deinit(&engine->consumers.prefixes);
    state_deinit(state);
    free(engine);
}

void engine_start(struct engine *engine, struct reading reading)
{
    struct state *state = &engine->state;
    bool stopped_cleanly = !state->checkpoint.running;
    state_start(state, reading);
    trending_start(state);
    if (stopped_cleanly)
        detached_restore(state);
    free(state->saved_leases);
    state->saved_leases = NULL;
}

void engine_set_time(struct engine *engine, struct reading reading)
{
    state_set_time(&engine->state, reading);
}

struct client *engine_connect(struct engine *engine, struct session *session,
                              const struct client_calls *calls)
{
    return client_create(&engine->scheduler, session, calls);
}

uint64_t engine_poll(struct engine *engine)
{
    if (journal_poll(engine->state.journal) || zones_poll(engine->state.zones)) {
        history_poll(engine->state.history);
        retry_disk_now(&engine->state);
    }
    return journal_durable_batch(engine->state.journal);
}

bool engine_deliver(struct engine *engine)
{
    struct state *state = &engine->state;
    for (int clock = 0; clock < CLOCK_COUNT; clock++)
        for (int rank = 0; rank < RANK_COUNT; rank++)
            schedule_advance(&state->schedules[rank][clock], state->now[clock], SLICE_STEPS, state);
    /* A stored steady time means nothing without the checkpoint before it. If there is no room for
     * that at all, there is none for any other record. */
    if (checkpoint_save(state) == JOURNAL_LATER && !state->checkpoint_batch)
        return false;

    state->budget.steps = SLICE_STEPS;
    leases_run(state);
    notices_run(state);
    scheduler_run(&engine->scheduler, SLICE_STEPS);
    state->budget.steps = SLICE_STEPS;
    outlets_run(&engine->outlets);
    state->budget.steps = SLICE_STEPS;
    takers_run(state);
    for (struct list *node; (node = list_pop(&state->woken_commands));) {
        const struct consumer *consumer = &OWNER(node, struct client, in_waiting)->consumer;
        consumer->calls->wake(consumer->session);
    }
    return true;
}

bool engine_compact(struct engine *engine, bool commands_wait)
{
    struct state *state = &engine->state;
    bool is_deserted =
        (state->phase == ENGINE_STOPPING || state->phase == ENGINE_CUT_OFF) && !state->client_count;
    /* At a stop it could drop the leases that have just been saved. */
    bool gives_way = (commands_wait || is_deserted || engine_has_work(engine)) &&
                     journal_scan_can_wait(state->journal);
    state->budget.steps = 2 * SLICE_STEPS;
    bool compacted = state->phase != ENGINE_STOPPED && !gives_way && compaction_run(state);
    if (compacted)
        list_splice(&state->woken_commands, &state->on_disk.commands);

    bool trimmed = jobs_trim(&state->store.jobs) || pool_trim(&state->store.lanes) ||
                   pool_trim(&state->leases) || pool_trim(&state->store.groups.pool);

    state->budget.steps = SLICE_STEPS;
    if (is_deserted && detached_save(state))
        return true;
    if (is_deserted && !engine_is_delivering(engine) && list_is_empty(&state->detached_leases)) {
        state->phase = ENGINE_STOPPED;
        state->checkpoint.running = false;
        state->checkpoint_is_stale = true;
        return true;
    }
    return compacted || trimmed;
}

static int64_t next_on(struct state *state, enum clock_kind clock)
{
    return earlier(schedule_next(&state->schedules[RANK_AWAITED][clock]),
                   schedule_next(&state->schedules[RANK_OTHER][clock]));
}

/* On the steady clock. */
static int64_t next_timer(struct state *state)
{
    int64_t steady = next_on(state, STEADY_CLOCK);
    int64_t wall = next_on(state, WALL_CLOCK);
    return wall == NEVER ? steady : earlier(steady, wall - state->checkpoint.offset);
}

bool engine_has_work(struct engine *engine)
{
    const struct state *state = &engine->state;
    return !list_is_empty(&state->changed_lanes[RANK_AWAITED]) ||
           !list_is_empty(&state->changed_lanes[RANK_OTHER]) ||
           !list_is_empty(&engine->outlets.awake) || !list_is_empty(&state->ending_leases) ||
           !list_is_empty(&state->woken_commands) || !list_is_empty(&state->woken_takers) ||
           !list_is_empty(&state->store.groups.changed) || notices_have_work(state) ||
           next_timer(&engine->state) <= steady_now(state);
}

int64_t engine_next_uptime(struct engine *engine)
{
    struct state *state = &engine->state;
    int64_t steady = next_timer(state);
    if (!state->setup.has_test_clock)
        return steady == NEVER ? NEVER : steady - state->checkpoint.bias;
    if (steady <= steady_now(state))
        return state->test_clock.real_us;
    return list_is_empty(&state->test_clock.takers) ? NEVER : state->test_clock.look_at_us;
}

void engine_commit(struct engine *engine)
{
    journal_commit(engine->state.journal);
    run_history_work(&engine->state);
}

uint64_t engine_last_batch(const struct engine *engine)
{
    return journal_last_batch(engine->state.journal);
}

bool engine_has_ready_jobs(const struct engine *engine)
{
    return engine->state.store.tally.jobs[STATE_READY];
}

bool engine_awaits_answers(const struct engine *engine)
{
    return engine->state.leases.count && engine_has_ready_jobs(engine);
}

bool engine_is_delivering(const struct engine *engine)
{
    return engine->state.leases.count > engine->state.detached_count;
}

bool engine_take_urgency(struct engine *engine)
{
    bool had_due_jobs = engine->state.has_due_jobs;
    engine->state.has_due_jobs = false;
    return had_due_jobs;
}

bool engine_take_notice(struct engine *engine, struct notice_job *job)
{
    return notices_take(&engine->state, job);
}

void engine_notice_answered(struct engine *engine, bool is_stored)
{
    notices_answered(&engine->state, is_stored);
}

void engine_refresh(struct engine *engine, bool logs_steps)
{
    engine->state.setup.logs_steps = logs_steps;
    webhooks_refresh(&engine->webhooks);
}

void engine_drain(struct engine *engine)
{
    engine->state.phase = ENGINE_DRAINING;
}

void engine_stop(struct engine *engine)
{
    engine->state.phase = ENGINE_STOPPING;
}

void engine_cut_off(struct engine *engine)
{
    if (engine->state.phase >= ENGINE_CUT_OFF)
        return;
    engine->state.phase = ENGINE_CUT_OFF;
    webhooks_forget_calls(&engine->webhooks);
}

bool engine_has_stopped(const struct engine *engine)
{
    const struct state *state = &engine->state;
    return state->phase == ENGINE_STOPPED && !state->checkpoint_is_stale &&
           state->checkpoint_batch <= journal_durable_batch(state->journal);
}

int engine_failure(const struct engine *engine)
{
    return journal_failure(engine->state.journal);
}

void engine_add_counters(const struct engine *engine, struct stats *sum)
{
    struct journal_figures journal = journal_figures(engine->state.journal);
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        sum->values[STAT_COUNTERS + counter] +=
            (int64_t)engine->state.store.tally.counters[counter];
    sum->values[STAT_FAILED_READS] += (int64_t)journal.failed_reads;
    sum->values[STAT_SYNCS] += (int64_t)journal.syncs;
}

uint64_t engine_job_count(const struct engine *engine)
{
    return engine->state.store.jobs.records.count;
}

uint64_t engine_memory_bytes(const struct engine *engine)
{
    return limits_memory_bytes(&engine->state);
}

uint64_t engine_source_count(const struct engine *engine)
{
    return engine->state.sources.count;
}

void engine_set_memory_elsewhere(struct engine *engine, uint64_t bytes, uint64_t sources)
{
    engine->state.sources_elsewhere = sources;
    engine->state.memory_elsewhere = bytes;
}

struct engine_resources engine_resources(struct engine *engine)
{
    struct state *state = &engine->state;
    return (struct engine_resources){&state->budget, &state->store.memory, &state->setup};
}

struct state *engine_state(struct engine *engine)
{
    return &engine->state;
}
