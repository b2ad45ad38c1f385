#include "daemon/engine/sweep.h"

#include "daemon/engine/changes.h"

#include <stdlib.h>

#define STATES_BY_TIME (STATE_BIT(STATE_WAITING) | STATE_BIT(STATE_READY))
#define STATES_UNSTORED (STATES_BY_TIME | STATE_BIT(STATE_LEASED))

/* Passing over jobs must be quicker than putting them, or a sweep might never end. */
enum { STEPS_PER_PEEK = 4, STEPS_PER_READ = 2 };

struct sweep {
    struct sweep_plan plan;
    enum sweep_stage {
        /* Leases are not in the journal. A purge that tells leased jobs from others puts them there
         * first, so that it takes the same jobs if a restart has to finish it. */
        STAGE_NOTE_LEASES,
        STAGE_STORE_PLAN,
        STAGE_CHANGE_JOBS,
        STAGE_DROP_PLAN,
    } stage;
    uint32_t states; /* that its jobs are in now */
    struct key after;
    int64_t offset;
    int64_t count;
    bool is_out_of_space;
    struct sweep_watcher *watcher;
    char prefix[];
};

static struct sweep *create(struct engine *engine, const struct sweep_plan *plan)
{
    struct sweep *sweep = memory_zeroed(&engine->store.memory, sizeof *sweep + plan->prefix.size);
    sweep->plan = *plan;
    sweep->plan.prefix.data = sweep->prefix;
    text_put(sweep->prefix, plan->prefix);
    sweep->stage = STAGE_CHANGE_JOBS;
    sweep->states = plan->states;
    sweep->after = KEY_FIRST;
    sweep->offset = engine->mark.offset;
    return sweep;
}

void sweep_start(struct engine *engine, struct queue *queue, enum sweep_kind kind, uint32_t states,
                 struct text prefix, struct sweep_watcher *watcher)
{
    struct sweep_plan plan = {kind,
                              states,
                              {steady_now(engine), engine->now[WALL_CLOCK]},
                              prefix,
                              .number = ++engine->last_sweep};
    struct sweep *sweep = queue->sweep = create(engine, &plan);
    bool minds_leases = states & STATES_UNSTORED && ~states & STATES_UNSTORED;
    if (kind != SWEEP_REWATCH)
        sweep->stage = minds_leases ? STAGE_NOTE_LEASES : STAGE_STORE_PLAN;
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

bool sweep_holds_deliveries(const struct queue *queue)
{
    return queue->sweep && queue->sweep->stage < STAGE_CHANGE_JOBS;
}

bool sweep_is_out_of_space(const struct queue *queue)
{
    return queue->sweep->is_out_of_space;
}

const struct sweep_plan *sweep_stored_plan(const struct queue *queue)
{
    const struct sweep *sweep = queue->sweep;
    return sweep && sweep->plan.kind != SWEEP_REWATCH && sweep->stage == STAGE_CHANGE_JOBS
               ? &sweep->plan
               : NULL;
}

void sweep_restore(struct engine *engine, struct queue *queue, const struct sweep_plan *plan)
{
    free(queue->sweep);
    queue->sweep = plan ? create(engine, plan) : NULL;
    if (!plan)
        return;
    if (plan->states & STATE_BIT(STATE_LEASED))
        queue->sweep->states |= STATES_BY_TIME;
    if (engine->last_sweep < plan->number)
        engine->last_sweep = plan->number;
    /* A job that is put later must count as later, even if the last before it is gone. */
    if (engine->mark.sequence < plan->sequence)
        engine->mark.sequence = plan->sequence;
}

/* Whether the job was there at the plan's instant, and the sweep has yet to come to it. */
static bool is_pending(const struct engine *engine, const struct sweep_plan *plan, job_handle job)
{
    const struct detail *detail = engine_detail(engine, job);
    return engine_job(engine, job)->sequence <= plan->sequence &&
           !(detail && detail->history.sweep == plan->number && !detail->history.was_leased);
}

/* Of a pending job, which therefore has not changed but for the passing of time. */
static enum job_state state_then(const struct engine *engine, const struct sweep_plan *plan,
                                 job_handle job)
{
    const struct job *pending = engine_job(engine, job);
    const struct detail *detail = engine_detail(engine, job);
    if (pending->state > STATE_LEASED)
        return pending->state;
    if (detail && detail->history.sweep == plan->number)
        return STATE_LEASED;
    return pending->time <= plan->at[pending->clock] ? STATE_READY : STATE_WAITING;
}

/* This is stored with the job's next change. Until then, a replay would come to the same result. */
static void mark_as_passed(struct engine *engine, const struct sweep_plan *plan, job_handle job)
{
    struct history *history =
        &job_need_detail(&engine->store.jobs, engine_job(engine, job))->history;
    history->sweep = plan->number;
    history->was_leased = false;
}

/* `id` is left empty if it is lost. False if it must wait for the disk. */
static bool read_id(struct engine *engine, job_handle job, char room[JOB_ID_BYTES_MAX],
                    struct text *id)
{
    struct decoded body;
    struct refusal refusal;
    engine->steps_left -= STEPS_PER_READ;
    enum retrieval read =
        read_record(engine, engine_job(engine, job)->body, CHECK_HEAD, &body, &refusal);
    if (read == RETRIEVAL_DONE) {
        text_put(room, body.record.job.id);
        *id = (struct text){room, body.record.job.id.size};
    }
    return read != RETRIEVAL_PENDING && read != RETRIEVAL_FAILED;
}

/* Change a pending job, if the plan is for it. `*is_taken` says whether it was. */
static enum journal_answer apply_plan(struct engine *engine, struct queue *queue, job_handle job,
                                      struct text id, bool *is_taken)
{
    const struct sweep_plan *plan = &queue->sweep->plan;
    enum job_state state = state_then(engine, plan, job);
    if (!(plan->states & STATE_BIT(state)))
        return JOURNAL_YES;
    bool is_retained =
        plan->kind == SWEEP_PURGE && queue->settings.retain_us && !state_has_ended(state);
    char room[JOB_ID_BYTES_MAX];
    if (!id.size && (plan->prefix.size || is_retained) && !read_id(engine, job, room, &id))
        return JOURNAL_LATER;
    if (!text_starts_with(id, plan->prefix))
        return JOURNAL_YES;
    enum journal_answer answer = journal_reserve(
        engine->journal, JOB_CHANGE_BYTES_MAX + queue->name.text.size + id.size, USE_STATUS);
    if (answer != JOURNAL_YES)
        return answer;

    *is_taken = true;
    queue->sweep->count++;
    engine->steps_left--;
    if (plan->kind == SWEEP_REVIVE) {
        mark_as_passed(engine, plan, job);
        revive_job(engine, job, plan->at[STEADY_CLOCK]);
    } else if (state_has_ended(state)) {
        forget_job(engine, job);
    } else {
        store_count(&engine->store, queue, COUNTER_PURGED);
        purge_job(engine, job, id, plan->at[STEADY_CLOCK]);
    }
    return JOURNAL_YES;
}

enum journal_answer sweep_job(struct engine *engine, job_handle job, struct text id)
{
    struct queue *queue = engine_lane_of(engine, job)->queue;
    const struct sweep_plan *plan = sweep_stored_plan(queue);
    if (!plan || !is_pending(engine, plan, job))
        return JOURNAL_YES;
    bool is_taken = false;
    enum journal_answer answer = apply_plan(engine, queue, job, id, &is_taken);
    if (answer == JOURNAL_YES && !is_taken)
        mark_as_passed(engine, plan, job);
    return answer;
}

static enum journal_answer note_lease(struct engine *engine, const struct sweep_plan *plan,
                                      job_handle job)
{
    enum journal_answer answer = journal_reserve(engine->journal, JOB_CHANGE_BYTES_MAX, USE_STATUS);
    if (answer != JOURNAL_YES)
        return answer;
    struct job_status status = status_of(engine, job);
    status.history.sweep = plan->number;
    status.history.was_leased = true;
    change_job(engine, job, &status, NOTE_KEEP, TEXT(""));
    engine->steps_left--;
    return JOURNAL_YES;
}

static enum journal_answer visit(struct engine *engine, struct queue *queue, job_handle job)
{
    const struct sweep_plan *plan = &queue->sweep->plan;
    if (queue->sweep->stage == STAGE_NOTE_LEASES)
        return note_lease(engine, plan, job);
    if (plan->kind == SWEEP_REWATCH) {
        if (engine_job(engine, job)->state == STATE_READY)
            store_set_deadline(&engine->store, job, expiry_of(engine, job));
        engine->steps_left--;
        return JOURNAL_YES;
    }
    return is_pending(engine, plan, job) ? apply_plan(engine, queue, job, TEXT(""), &(bool){false})
                                         : JOURNAL_YES;
}

static enum journal_answer walk_on(struct engine *engine, struct queue *queue, bool *is_over)
{
    struct sweep *sweep = queue->sweep;
    struct walk walk = {
        .states = sweep->stage == STAGE_NOTE_LEASES ? STATE_BIT(STATE_LEASED) : sweep->states,
        .now = {sweep->plan.at[STEADY_CLOCK], sweep->plan.at[WALL_CLOCK]},
        .offset = sweep->offset,
        .after = sweep->after,
    };
    job_handle jobs[WALK_STEP_MAX];
    size_t count = walk_peek(&walk, queue, &engine->store.jobs, jobs);
    engine->steps_left -= STEPS_PER_PEEK;
    if (sweep->plan.kind == SWEEP_PURGE)
        prefetch_endings(engine, jobs, count);
    for (size_t at = 0; at < count; at++) {
        struct key key = steady_key(engine_job(engine, jobs[at]), sweep->offset);
        enum journal_answer answer = visit(engine, queue, jobs[at]);
        if (answer != JOURNAL_YES) {
            while (++at < count)
                journal_read_ahead(engine->journal, engine_job(engine, jobs[at])->body);
            return answer;
        }
        sweep->after = key;
    }
    *is_over = count < WALK_STEP_MAX;
    return JOURNAL_YES;
}

static enum journal_answer store_plan(struct engine *engine, struct queue *queue)
{
    struct sweep *sweep = queue->sweep;
    memcpy(sweep->plan.at, engine->now, sizeof sweep->plan.at);
    sweep->plan.sequence = engine->mark.sequence;
    sweep->stage = STAGE_CHANGE_JOBS;
    enum journal_answer answer = save_queue(engine, queue);
    sweep->stage = STAGE_STORE_PLAN;
    return answer;
}

static void finish(struct queue *queue)
{
    struct sweep *sweep = queue->sweep;
    if (sweep->watcher)
        *sweep->watcher = (struct sweep_watcher){.count = sweep->count};
    free(sweep);
    queue->sweep = NULL;
}

void sweep_run(struct engine *engine, struct queue *queue)
{
    struct sweep *sweep = queue->sweep;
    enum journal_answer answer = JOURNAL_YES;
    for (int until = engine->steps_left - SLICE_STEPS / 2;
         queue->sweep && engine->steps_left > until;) {
        bool is_over = true;
        if (sweep->stage == STAGE_STORE_PLAN)
            answer = store_plan(engine, queue);
        else if (sweep->stage != STAGE_DROP_PLAN)
            answer = walk_on(engine, queue, &is_over);
        else if (sweep->plan.kind != SWEEP_REWATCH)
            answer = save_queue(engine, queue);
        sweep->is_out_of_space = answer == JOURNAL_NO;
        if (answer != JOURNAL_YES)
            break;
        if (is_over) {
            sweep->after = KEY_FIRST;
            if (sweep->stage++ == STAGE_DROP_PLAN)
                finish(queue);
        }
    }
    if (answer == JOURNAL_YES)
        touch_lane(engine, queue->main);
    else
        wait_for_disk(engine, &engine->on_disk.queues, &queue->parked);
    if (!queue->sweep || answer == JOURNAL_NO)
        list_splice(&engine->runnable_sessions, &queue->waiting_sessions);
}
