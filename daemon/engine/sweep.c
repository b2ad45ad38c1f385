#include "daemon/engine/sweep.h"

#include "daemon/engine/changes.h"

#include <stdlib.h>

struct sweep {
    struct sweep_plan plan;
    enum sweep_stage {
        /* Leases are not in the journal. A purge that tells ready from leased jobs puts them there
         * first, so that it takes the same jobs if a restart has to finish it. */
        STAGE_NOTE_LEASES,
        STAGE_STORE_PLAN,
        STAGE_CHANGE_JOBS,
        STAGE_DROP_PLAN,
    } stage;
    struct key after;
    int64_t offset;
    int64_t count;
    struct sweep_watcher *watcher;
    char prefix[];
};

static bool is_stored(enum sweep_kind kind)
{
    return kind == SWEEP_PURGE || kind == SWEEP_REVIVE;
}

static struct sweep *create(struct engine *engine, const struct sweep_plan *plan)
{
    struct sweep *sweep = memory_zeroed(&engine->store.memory, sizeof *sweep + plan->prefix.size);
    sweep->plan = *plan;
    sweep->plan.prefix.data = sweep->prefix;
    text_put(sweep->prefix, plan->prefix);
    sweep->stage = STAGE_CHANGE_JOBS;
    sweep->after = KEY_FIRST;
    sweep->offset = engine->mark.offset;
    return sweep;
}

void sweep_start(struct engine *engine, struct queue *queue, enum sweep_kind kind, uint32_t states,
                 struct text prefix, struct sweep_watcher *watcher)
{
    struct sweep_plan plan = {kind, states, {steady_now(engine), engine->now[WALL_CLOCK]}, prefix};
    struct sweep *sweep = queue->sweep = create(engine, &plan);
    if (is_stored(kind))
        sweep->stage = states == STATE_BIT(STATE_READY) || states == STATE_BIT(STATE_LEASED)
                           ? STAGE_NOTE_LEASES
                           : STAGE_STORE_PLAN;
    sweep->watcher = watcher;
    if (watcher)
        watcher->sweep = sweep;
    touch_lane(engine, queue->main);
}

void sweep_unwatch(struct sweep_watcher *watcher)
{
    if (watcher->sweep)
        watcher->sweep->watcher = NULL;
}

const struct sweep_plan *sweep_stored_plan(const struct queue *queue)
{
    const struct sweep *sweep = queue->sweep;
    return sweep && is_stored(sweep->plan.kind) &&
                   (sweep->stage == STAGE_STORE_PLAN || sweep->stage == STAGE_CHANGE_JOBS)
               ? &sweep->plan
               : NULL;
}

void sweep_restore(struct engine *engine, struct queue *queue, const struct sweep_plan *plan)
{
    free(queue->sweep);
    queue->sweep = plan ? create(engine, plan) : NULL;
}

static enum journal_answer has_prefix(struct engine *engine, job_handle job, struct text prefix)
{
    if (!prefix.size)
        return JOURNAL_YES;
    struct decoded body;
    struct refusal refusal;
    enum journal_answer answer =
        journal_read(engine->journal, engine_job(engine, job)->body, CHECK_HEAD, &body, &refusal);
    if (answer == JOURNAL_NO)
        engine->setup.log(LOG_LEVEL_ERROR, "PURGE leaves a job whose id is lost: %s",
                          refusal.message);
    return answer == JOURNAL_YES && !text_starts_with(body.record.job.id, prefix) ? JOURNAL_NO
                                                                                  : answer;
}

static void purge(struct engine *engine, struct queue *queue, job_handle job)
{
    if (state_has_ended(engine_job(engine, job)->state)) {
        forget_job(engine, job);
    } else {
        store_count(&engine->store, queue, COUNTER_PURGED);
        end_job(engine, job, STATE_PURGED);
    }
}

static void restate(struct engine *engine, job_handle job, enum job_state state)
{
    struct record record = {.type = RECORD_STATUS,
                            .digest = engine_job(engine, job)->digest,
                            .status = status_of(engine, job)};
    record.status.state = state;
    if (state == STATE_LEASED)
        journal_append(engine->journal, &record);
    else
        change_job(engine, job, &record.status, NOTE_KEEP, TEXT(""));
}

/* False if it must wait for the disk. */
static bool visit(struct engine *engine, struct queue *queue, job_handle job)
{
    struct sweep *sweep = queue->sweep;
    if (sweep->plan.kind == SWEEP_REWATCH) {
        if (engine_job(engine, job)->state == STATE_READY)
            store_set_deadline(&engine->store, job, expiry_of(engine, job));
        return true;
    }
    bool noting = sweep->stage == STAGE_NOTE_LEASES;
    enum journal_answer matches = has_prefix(engine, job, noting ? TEXT("") : sweep->plan.prefix);
    if (matches != JOURNAL_YES)
        return matches == JOURNAL_NO;
    if (journal_reserve(engine->journal, JOB_CHANGE_BYTES_MAX, USE_ENDING) != JOURNAL_YES)
        return false;

    if (noting)
        restate(engine, job, STATE_LEASED);
    else if (sweep->plan.kind == SWEEP_RECLAIM)
        restate(engine, job, STATE_WAITING);
    else if (sweep->plan.kind == SWEEP_REVIVE)
        revive_job(engine, job);
    else
        purge(engine, queue, job);
    sweep->count += !noting;
    return true;
}

static enum journal_answer walk_on(struct engine *engine, struct queue *queue)
{
    struct sweep *sweep = queue->sweep;
    struct walk walk = {
        .states = sweep->stage == STAGE_NOTE_LEASES ? STATE_BIT(STATE_LEASED) : sweep->plan.states,
        .now = {sweep->plan.at[STEADY_CLOCK], sweep->plan.at[WALL_CLOCK]},
        .offset = sweep->offset,
        .after = sweep->after,
    };
    job_handle jobs[WALK_STEP_MAX];
    size_t count = walk_peek(&walk, queue, &engine->store.jobs, jobs);
    engine->steps_left -= (int)count * (sweep->plan.prefix.size ? 2 : 1);
    if (sweep->plan.kind == SWEEP_PURGE)
        prefetch_endings(engine, jobs, count);
    for (size_t at = 0; at < count; at++) {
        struct key key = steady_key(engine_job(engine, jobs[at]), sweep->offset);
        if (!visit(engine, queue, jobs[at]))
            return JOURNAL_LATER;
        sweep->after = key;
    }
    return count == WALK_STEP_MAX ? JOURNAL_NO : JOURNAL_YES;
}

static void finish(struct engine *engine, struct queue *queue)
{
    struct sweep *sweep = queue->sweep;
    if (sweep->watcher)
        *sweep->watcher = (struct sweep_watcher){.count = sweep->count};
    if (sweep->plan.kind == SWEEP_RECLAIM)
        queue->has_orphans = false;
    free(sweep);
    queue->sweep = NULL;
    list_splice(&engine->runnable_sessions, &queue->waiting_sessions);
    list_splice(&engine->ending_leases, &queue->waiting_leases);
}

void sweep_run(struct engine *engine, struct queue *queue)
{
    if (!queue->sweep)
        sweep_start(engine, queue, SWEEP_RECLAIM, STATE_BIT(STATE_LEASED), TEXT(""), NULL);
    struct sweep *sweep = queue->sweep;

    enum journal_answer stage_is_over = JOURNAL_YES;
    if (sweep->stage == STAGE_NOTE_LEASES || sweep->stage == STAGE_CHANGE_JOBS)
        stage_is_over = walk_on(engine, queue);
    else if (is_stored(sweep->plan.kind) && !save_queue(engine, queue))
        stage_is_over = JOURNAL_LATER;

    if (stage_is_over == JOURNAL_LATER) {
        wait_for_disk(engine, &engine->on_disk.queues, &queue->parked);
        return;
    }
    touch_lane(engine, queue->main);
    if (stage_is_over == JOURNAL_NO)
        return;
    sweep->after = KEY_FIRST;
    if (sweep->stage++ == STAGE_DROP_PLAN)
        finish(engine, queue);
}
