#include "daemon/engine/state/sweep.h"

#include "daemon/engine/state/apply.h"
#include "daemon/engine/state/changes.h"
#include "daemon/engine/state/id_filter.h"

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
        STAGE_RECORD_LEASES,
        STAGE_STORE_PLAN,
        STAGE_CHANGE_JOBS,
        STAGE_DROP_PLAN,
    } stage;
    uint32_t states; /* that its jobs are in now */
    struct key after;
    int64_t offset;
    int64_t count;
    size_t misses;
    bool is_out_of_space;
    struct sweep_watcher *watcher;
    struct digest group; /* in this queue, if the plan has one */
    char texts[];
};

static bool is_stored(const struct sweep_plan *plan)
{
    return plan->kind < SWEEP_REFILE;
}

static struct sweep *create(struct state *state, const struct queue *queue,
                            const struct sweep_plan *plan)
{
    struct sweep *sweep =
        memory_zeroed(&state->store.memory, sizeof *sweep + plan->prefix.size + plan->group.size);
    sweep->plan = *plan;
    sweep->plan.prefix.data = sweep->texts;
    sweep->plan.group.data = sweep->texts + plan->prefix.size;
    text_put(text_put(sweep->texts, plan->prefix), plan->group);
    if (plan->group.size)
        sweep->group = group_in_queue(digest_of_group(state, plan->group), queue);
    sweep->stage = STAGE_CHANGE_JOBS;
    sweep->states = plan->states;
    sweep->after = KEY_FIRST;
    sweep->offset = state->checkpoint.offset;
    return sweep;
}

void sweep_start(struct state *state, struct queue *queue, struct sweep_plan plan,
                 struct sweep_watcher *watcher)
{
    assert(!queue->sweep);
    memcpy(plan.at, state->now, sizeof plan.at);
    plan.number = ++state->last_sweep;
    struct sweep *sweep = queue->sweep = create(state, queue, &plan);
    bool minds_leases = plan.states & STATES_UNSTORED && ~plan.states & STATES_UNSTORED;
    if (is_stored(&plan))
        sweep->stage = minds_leases ? STAGE_RECORD_LEASES : STAGE_STORE_PLAN;
    sweep->watcher = watcher;
    if (watcher)
        watcher->sweep = sweep;
    touch_lane(state, queue->main);
}

void sweep_unwatch(struct sweep_watcher *watcher)
{
    if (watcher->sweep)
        watcher->sweep->watcher = NULL;
}

bool sweep_holds_deliveries(const struct queue *queue)
{
    return queue->sweep &&
           (queue->sweep->stage < STAGE_CHANGE_JOBS || queue->sweep->plan.kind == SWEEP_REGROUP);
}

bool sweep_is_out_of_space(const struct queue *queue)
{
    return queue->sweep->is_out_of_space;
}

const struct sweep_plan *sweep_stored_plan(const struct queue *queue)
{
    const struct sweep *sweep = queue->sweep;
    return sweep && is_stored(&sweep->plan) && sweep->stage == STAGE_CHANGE_JOBS ? &sweep->plan
                                                                                 : NULL;
}

enum journal_answer save_queue(struct state *state, struct queue *queue)
{
    struct record record = {
        .type = RECORD_QUEUE,
        .queue = queue->name.text,
        .of_queue = {&queue->settings, sweep_stored_plan(queue)},
    };
    enum journal_answer room =
        journal_reserve(state->journal, record_bytes_max(&record), USE_STATUS);
    if (room == JOURNAL_YES) {
        change_queue(state, &record);
        queue->rate_is_unsaved = false;
    }
    return room;
}

void sweep_restore(struct state *state, struct queue *queue, const struct sweep_plan *plan)
{
    free(queue->sweep);
    queue->sweep = plan ? create(state, queue, plan) : NULL;
    if (!plan)
        return;
    if (plan->states & STATE_BIT(STATE_LEASED))
        queue->sweep->states |= STATES_BY_TIME;
    if (state->last_sweep < plan->number)
        state->last_sweep = plan->number;
    /* A job that is put later must count as later, even if the last before it is gone. */
    if (state->checkpoint.sequence < plan->sequence)
        state->checkpoint.sequence = plan->sequence;
}

/* Whether the job was there at the plan's instant, and the sweep has yet to come to it. */
static bool is_pending(const struct state *state, const struct sweep_plan *plan, job_handle job)
{
    const struct detail *detail = state_detail(state, job);
    return state_job(state, job)->sequence <= plan->sequence &&
           !(detail && detail->progress.sweep == plan->number && !detail->progress.was_leased);
}

/* Of a pending job, which therefore has not changed but for the passing of time. */
static enum job_state state_then(const struct state *state, const struct sweep_plan *plan,
                                 job_handle job)
{
    const struct job *pending = state_job(state, job);
    const struct detail *detail = state_detail(state, job);
    if (pending->state > STATE_LEASED)
        return pending->state;
    if (detail && detail->progress.sweep == plan->number)
        return STATE_LEASED;
    return pending->time <= plan->at[pending->clock] ? STATE_READY : STATE_WAITING;
}

/* This is stored with the job's next change. Until then, a replay would come to the same result. */
static void mark_as_passed(struct state *state, const struct sweep_plan *plan, job_handle job)
{
    struct progress *progress =
        &job_need_detail(&state->store.jobs, state_job(state, job))->progress;
    progress->sweep = plan->number;
    progress->was_leased = false;
}

/* `id` is left empty if it is lost. False if it must wait for the disk. */
static bool read_id(struct state *state, job_handle job, char room[JOB_ID_BYTES_MAX],
                    struct text *id)
{
    struct decoded body;
    struct error err;
    budget_spend(&state->budget, STEPS_PER_READ);
    enum retrieval read = read_record(state, state_job(state, job)->body, CHECK_HEAD, &body, &err);
    if (read == RETRIEVAL_DONE) {
        text_put(room, body.record.job.id);
        *id = (struct text){room, body.record.job.id.size};
    }
    return read != RETRIEVAL_PENDING && read != RETRIEVAL_FAILED;
}

static struct id_query query_of(const struct queue *queue)
{
    return (struct id_query){queue->name.text, queue->sweep->plan.prefix};
}

/* Change a pending job, if the plan is for it. `*is_taken` says whether it was. */
static enum journal_answer apply_plan(struct state *state, struct queue *queue, job_handle job,
                                      struct text id, bool *is_taken)
{
    const struct sweep_plan *plan = &queue->sweep->plan;
    enum job_state job_state = state_then(state, plan, job);
    if (!(plan->states & STATE_BIT(job_state)) ||
        (plan->group.size && !job_is_in_group(&state->store.jobs, job, queue->sweep->group)))
        return JOURNAL_YES;
    bool keeps_id =
        plan->kind == SWEEP_PURGE && queue->settings.retain_us && !state_has_ended(job_state);
    char room[JOB_ID_BYTES_MAX];
    if (!id.size && (plan->prefix.size || keeps_id) && !read_id(state, job, room, &id))
        return JOURNAL_LATER;
    if (!text_starts_with(id, plan->prefix)) {
        id_filter_note_miss(state, query_of(queue), &queue->sweep->misses);
        return JOURNAL_YES;
    }
    enum journal_answer answer = journal_reserve(
        state->journal, JOB_CHANGE_BYTES_MAX + queue->name.text.size + id.size, USE_STATUS);
    if (answer != JOURNAL_YES)
        return answer;

    *is_taken = true;
    queue->sweep->count++;
    budget_spend(&state->budget, 1);
    if (plan->kind == SWEEP_REVIVE) {
        mark_as_passed(state, plan, job);
        revive_job(state, job, plan->at[STEADY_CLOCK]);
    } else if (state_has_ended(job_state)) {
        forget_job(state, job);
    } else {
        store_count(&state->store, queue, COUNTER_PURGED);
        purge_job(state, job, id, plan->at[STEADY_CLOCK]);
    }
    return JOURNAL_YES;
}

enum journal_answer sweep_job(struct state *state, job_handle job, struct text id)
{
    struct queue *queue = state_lane_of(state, job)->queue;
    /* Also after the last job: until the plan is dropped, a restart would apply it again. */
    const struct sweep *sweep = queue->sweep;
    if (!sweep || sweep->stage < STAGE_CHANGE_JOBS || !is_stored(&sweep->plan) ||
        !is_pending(state, &sweep->plan, job))
        return JOURNAL_YES;
    bool is_taken = false;
    enum activity before = begin_activity(state, ACTIVITY_SWEEP);
    enum journal_answer answer = apply_plan(state, queue, job, id, &is_taken);
    state->activity = before;
    if (answer == JOURNAL_YES && !is_taken)
        mark_as_passed(state, &sweep->plan, job);
    return answer;
}

static enum journal_answer record_lease(struct state *state, const struct sweep_plan *plan,
                                        job_handle job)
{
    enum journal_answer answer = journal_reserve(state->journal, JOB_CHANGE_BYTES_MAX, USE_STATUS);
    if (answer != JOURNAL_YES)
        return answer;
    struct job_status status = status_of(state, job);
    status.progress.sweep = plan->number;
    status.progress.was_leased = true;
    change_job(state, job, &status, LAST_ERROR_KEEP, TEXT(""));
    budget_spend(&state->budget, 1);
    return JOURNAL_YES;
}

static enum journal_answer visit(struct state *state, struct queue *queue, job_handle job)
{
    const struct sweep_plan *plan = &queue->sweep->plan;
    enum job_state job_state = state_job(state, job)->state;
    if (queue->sweep->stage == STAGE_RECORD_LEASES)
        return job_state == STATE_LEASED ? record_lease(state, plan, job) : JOURNAL_YES;
    if (!is_stored(plan)) {
        shift_job(state, job, job_state);
        if (job_state == STATE_LEASED)
            lease_join_group(state, lease_of(state, job));
        budget_spend(&state->budget, 1);
        return JOURNAL_YES;
    }
    return is_pending(state, plan, job) ? apply_plan(state, queue, job, TEXT(""), &(bool){false})
                                        : JOURNAL_YES;
}

/* A group's jobs come by sequence number, and all others by time. `*end` is the place after them.
 */
static size_t peek(struct state *state, struct queue *queue, job_handle jobs[WALK_STEP_MAX],
                   struct key *end, bool *is_over)
{
    const struct sweep *sweep = queue->sweep;
    *end = sweep->after;
    /* Any leased job could still join the group before the plan is stored. */
    if (sweep->plan.group.size && sweep->stage != STAGE_RECORD_LEASES)
        return group_peek(&state->store.groups, &state->store.jobs, sweep->group, &end->sequence,
                          jobs, is_over);
    struct walk walk = {
        .states = sweep->stage == STAGE_RECORD_LEASES ? STATE_BIT(STATE_LEASED) : sweep->states,
        .now = {sweep->plan.at[STEADY_CLOCK], sweep->plan.at[WALL_CLOCK]},
        .offset = sweep->offset,
        .after = sweep->after,
        .is_by_filing = !is_stored(&sweep->plan),
    };
    size_t count = walk_peek(&walk, queue, &state->store.jobs, jobs);
    if (count)
        *end = steady_key(state_job(state, jobs[count - 1]), sweep->offset);
    *is_over = count < WALK_STEP_MAX;
    return count;
}

static enum journal_answer walk_on(struct state *state, struct queue *queue, bool *is_over)
{
    struct sweep *sweep = queue->sweep;
    job_handle jobs[WALK_STEP_MAX];
    struct key end;
    size_t count = peek(state, queue, jobs, &end, is_over);
    budget_spend(&state->budget, STEPS_PER_PEEK);
    if (sweep->stage == STAGE_CHANGE_JOBS)
        count = id_filter_apply(state, query_of(queue), jobs, count);
    if (sweep->plan.kind == SWEEP_PURGE)
        prefetch_endings(state, jobs, count);
    for (size_t at = 0; at < count; at++) {
        struct key key = steady_key(state_job(state, jobs[at]), sweep->offset);
        enum journal_answer answer = visit(state, queue, jobs[at]);
        if (answer != JOURNAL_YES) {
            while (++at < count)
                journal_read_ahead(state->journal, state_job(state, jobs[at])->body);
            return answer;
        }
        sweep->after = key;
    }
    sweep->after = end;
    return JOURNAL_YES;
}

static enum journal_answer store_plan(struct state *state, struct queue *queue)
{
    struct sweep *sweep = queue->sweep;
    memcpy(sweep->plan.at, state->now, sizeof sweep->plan.at);
    sweep->plan.sequence = state->checkpoint.sequence;
    sweep->stage = STAGE_CHANGE_JOBS;
    enum journal_answer answer = save_queue(state, queue);
    sweep->stage = STAGE_STORE_PLAN;
    return answer;
}

static void finish(struct queue *queue)
{
    struct sweep *sweep = queue->sweep;
    if (sweep->watcher)
        *sweep->watcher = (struct sweep_watcher){.count = sweep->watcher->count + sweep->count};
    free(sweep);
    queue->sweep = NULL;
}

void sweep_run(struct state *state, struct queue *queue)
{
    struct sweep *sweep = queue->sweep;
    enum journal_answer answer = JOURNAL_YES;
    enum activity before = begin_activity(state, ACTIVITY_SWEEP);
    for (int until = state->budget.steps - SLICE_STEPS / 2;
         queue->sweep && state->budget.steps > until;) {
        bool is_over = true;
        if (sweep->stage == STAGE_STORE_PLAN)
            answer = store_plan(state, queue);
        else if (sweep->stage != STAGE_DROP_PLAN)
            answer = walk_on(state, queue, &is_over);
        else if (is_stored(&sweep->plan))
            answer = save_queue(state, queue);
        sweep->is_out_of_space = answer == JOURNAL_NO;
        if (answer != JOURNAL_YES)
            break;
        if (is_over) {
            sweep->after = KEY_FIRST;
            if (sweep->stage++ == STAGE_DROP_PLAN)
                finish(queue);
        }
    }
    state->activity = before;
    if (answer == JOURNAL_YES)
        touch_lane(state, queue->main);
    else
        wait_for_disk(state, &state->on_disk.queues, &queue->parked);
    if (!queue->sweep || answer == JOURNAL_NO)
        list_splice(&state->woken_commands, &queue->waiting_commands);
}
