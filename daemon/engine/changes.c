#include "daemon/engine/changes.h"

#include "daemon/engine/clocks.h"
#include "daemon/engine/lease.h"
#include "daemon/engine/repeat.h"
#include "daemon/engine/sweep.h"
#include "daemon/engine/webhooks.h"
#include "daemon/journal/digest.h"
#include "protocol/names.h"

struct digest digest_of(const struct engine *engine, struct text queue, struct text id)
{
    return digest_with_key(engine->setup.storage->digest_key, queue, id);
}

uint64_t take_sequence(struct engine *engine)
{
    uint64_t *last = &engine->mark.sequence;
    return *last = (uint64_t)later((int64_t)*last + 1, steady_now(engine) * SEQUENCES_PER_US);
}

void log_step(const struct engine *engine, job_handle job, struct text id, const char *step)
{
    if (engine->setup.logs_steps)
        engine->setup.log(LOG_LEVEL_DEBUG, "job %llx %s: queue %.*s%s%.*s",
                          (unsigned long long)engine_job(engine, job)->sequence, step,
                          TEXT_ARGS(engine_lane_of(engine, job)->queue->name.text),
                          id.size ? ", id " : "", TEXT_ARGS(id));
}

struct job_status status_of(const struct engine *engine, job_handle job)
{
    struct job_status status = job_status(&engine->store.jobs, engine_job(engine, job));
    status.late = may_have_started(engine, engine_job(engine, job));
    return status;
}

enum retrieval read_record(struct engine *engine, record_ref ref, enum record_check check,
                           struct decoded *decoded, struct refusal *refusal)
{
    enum retrieval result = journal_read(engine->journal, ref, check, decoded, refusal);
    if (result > RETRIEVAL_PENDING)
        engine->setup.log(LOG_LEVEL_ERROR, "%s", refusal->message);
    return result;
}

enum retrieval read_note(struct engine *engine, job_handle job, char room[ERROR_TEXT_BYTES_MAX],
                         struct text *text, struct refusal *refusal)
{
    *text = (struct text){room, 0};
    const struct detail *detail = engine_detail(engine, job);
    if (!detail || !detail->note)
        return RETRIEVAL_DONE;
    struct decoded decoded;
    enum retrieval result = read_record(engine, detail->note, CHECK_ALL, &decoded, refusal);
    if (result == RETRIEVAL_DONE)
        text->size =
            (size_t)(text_put(room, text_cut(decoded.record.note.text, ERROR_TEXT_BYTES_MAX)) -
                     room);
    return result == RETRIEVAL_DAMAGED ? RETRIEVAL_DONE : result;
}

struct live_records records_of_job(const struct engine *engine, job_handle job)
{
    const struct job *held = engine_job(engine, job);
    const struct detail *detail = engine_detail(engine, job);
    struct live_records records = {held->body, detail ? detail->note : 0,
                                   held->body_has_history ? 0 : RECORD_HISTORY_BYTES};
    /* Compaction may have to wait for the note, and then copies the job in a batch of its own. */
    if (records.second)
        records.growth += batch_span(1);
    return records;
}

/* A time that was past when a job got it counts from then. */
static int64_t not_before_put(const struct engine *engine, job_handle job, struct instant time)
{
    const struct detail *detail = engine_detail(engine, job);
    int64_t put_at = (int64_t)engine_job(engine, job)->sequence / SEQUENCES_PER_US;
    return later(as_steady(engine, time), later(put_at, detail ? detail->history.since : 0));
}

int64_t ready_since(const struct engine *engine, job_handle job)
{
    const struct job *ready = engine_job(engine, job);
    return not_before_put(engine, job, (struct instant){ready->time, ready->clock});
}

int64_t expiry_of(const struct engine *engine, job_handle job)
{
    const struct detail *detail = engine_detail(engine, job);
    int64_t expires_us = setting_or(detail ? detail->expires_us : 0,
                                    engine_lane_of(engine, job)->queue->settings.expires_us);
    if (!expires_us)
        return 0;
    struct job_status status = job_status(&engine->store.jobs, engine_job(engine, job));
    return not_before_put(engine, job, status_due(&status)) + expires_us;
}

static void place(struct engine *engine, job_handle job)
{
    store_place_job(&engine->store, job);
    enum job_state state = engine_job(engine, job)->state;
    const struct detail *detail = engine_detail(engine, job);
    if (state_has_ended(state))
        store_set_deadline(&engine->store, job, detail ? detail->history.since : 1);
    else if (state == STATE_READY || (state == STATE_WAITING && detail && detail->history.retrying))
        store_set_deadline(&engine->store, job, expiry_of(engine, job));
    touch_lane(engine, engine_lane_of(engine, job));
}

static void place_as(struct engine *engine, job_handle job, const struct job_status *status)
{
    struct job *placed = engine_job(engine, job);
    job_set_status(&engine->store.jobs, placed, status);
    if (status->state <= STATE_READY)
        job_set_state(placed, status->time.us <= engine->now[status->time.clock] ? STATE_READY
                                                                                 : STATE_WAITING);
    if (engine->last_sweep < status->history.sweep)
        engine->last_sweep = status->history.sweep;
    place(engine, job);
}

void shift_job(struct engine *engine, job_handle job, enum job_state state)
{
    store_lift_job(&engine->store, job);
    job_set_state(engine_job(engine, job), state);
    place(engine, job);
}

void unblock_job(struct engine *engine, job_handle job)
{
    store_lift_job(&engine->store, job);
    *job_lease(&engine->store.jobs, engine_job(engine, job)) = 0;
    place(engine, job);
}

/* NULL if it has none. */
static struct lease *lease_of(struct engine *engine, job_handle job)
{
    uint32_t lease = *job_lease(&engine->store.jobs, engine_job(engine, job));
    return lease ? pool_at(&engine->leases, lease) : NULL;
}

static void lift(struct engine *engine, job_handle job, enum job_state next_state)
{
    struct lease *lease = lease_of(engine, job);
    if (lease && next_state != STATE_LEASED)
        lease_lose_job(lease);
    store_lift_job(&engine->store, job);
}

static void retire(struct engine *engine, job_handle job, enum job_state next_state)
{
    journal_release(engine->journal, records_of_job(engine, job));
    touch_lane(engine, engine_lane_of(engine, job));
    lift(engine, job, next_state);
}

static void apply_end(struct engine *engine, job_handle job)
{
    retire(engine, job, STATE_DONE);
    struct lease *lease = lease_of(engine, job);
    if (lease)
        lease->job = 0;
    store_remove_job(&engine->store, job);
}

static job_handle apply_job(struct engine *engine, const struct record *record, record_ref ref,
                            bool has_history, job_handle old)
{
    struct store *store = &engine->store;
    const struct job_options *options = record->job.options;
    struct lane *lane = store_need_lane(store, store_need_queue(store, record->queue),
                                        options ? options->route.destination : TEXT(""));
    if (options && options->route.destination.size)
        webhooks_note_url(engine, lane, options->route.url);
    job_handle job = old ? old : store_add_job(store, record->digest, lane);
    if (old) {
        retire(engine, old, record->status.state);
        store_renew_job(store, old, lane);
    }
    engine_job(engine, job)->body = ref;
    if (has_history)
        engine_job(engine, job)->body_has_history = true;
    journal_hold(engine->journal, records_of_job(engine, job));
    if (options && (options->expires_us || options->every_us || options->cron.size)) {
        struct detail *detail = job_need_detail(&store->jobs, engine_job(engine, job));
        detail->expires_us = options->expires_us;
        detail->repeat = repeat_create(engine, options, status_due(&record->status));
    }
    if (engine->mark.sequence < record->status.sequence)
        engine->mark.sequence = record->status.sequence;
    place_as(engine, job, &record->status);
    return job;
}

static void apply_status(struct engine *engine, const struct record *record, record_ref ref,
                         job_handle job)
{
    lift(engine, job, record->status.state);
    enum note_change change = record->note.change;
    if (change == NOTE_SET || (change == NOTE_CLEAR && engine_detail(engine, job))) {
        struct detail *detail = job_need_detail(&engine->store.jobs, engine_job(engine, job));
        journal_release(engine->journal, records_of_job(engine, job));
        detail->note = change == NOTE_SET ? ref : 0;
        journal_hold(engine->journal, records_of_job(engine, job));
    }
    place_as(engine, job, &record->status);
}

static struct queue *apply_queue(struct engine *engine, const struct record *record, record_ref ref)
{
    struct queue *queue = store_need_queue(&engine->store, record->queue);
    bool is_blank =
        settings_equal(record->of_queue.settings, &(struct settings){0}) && !record->of_queue.sweep;
    store_set_settings(&engine->store, queue, record->of_queue.settings);
    journal_release(engine->journal, (struct live_records){.first = queue->settings_record});
    queue->settings_record = is_blank ? 0 : ref;
    journal_hold(engine->journal, (struct live_records){.first = queue->settings_record});
    touch_lane(engine, queue->main);
    return queue;
}

void prefetch_jobs(const struct engine *engine, const struct digest *digests, size_t count)
{
    index_prefetch_jobs(&engine->store.index, &engine->store.jobs, digests, count);
}

void prefetch_endings(const struct engine *engine, const job_handle *jobs, size_t count)
{
    struct digest digests[WALK_STEP_MAX];
    assert(count <= WALK_STEP_MAX);
    for (size_t at = 0; at < count; at++)
        digests[at] = engine_job(engine, jobs[at])->digest;
    index_prefetch(&engine->store.index, digests, count);
}

void replay_record(struct engine *engine, const struct record *record, record_ref ref)
{
    /* A job that is not found was in a segment that is gone, and is ended or copied further on. */
    job_handle job = record->type <= RECORD_END ? find_job(engine, record->digest) : 0;
    switch (record->type) {
    case RECORD_JOB:
        apply_job(engine, record, ref, record->has_history, job);
        break;
    case RECORD_STATUS:
        if (job)
            apply_status(engine, record, ref, job);
        break;
    case RECORD_END:
        if (job)
            apply_end(engine, job);
        break;
    case RECORD_QUEUE:
        sweep_restore(engine, apply_queue(engine, record, ref), record->of_queue.sweep);
        break;
    case RECORD_MARK:
        engine->mark = *record->mark;
        break;
    }
}

/* A job is leaving its place in the order. Until that is durable a crash could bring it back, so
 * no later job may go out before it. Call this after the append. */
static void hold_place(struct engine *engine, struct queue *queue, struct job left)
{
    if (left.state <= STATE_READY)
        hold_until_durable(engine, queue, steady_key(&left, engine->mark.offset).time);
}

job_handle put_job(struct engine *engine, const struct record *record, job_handle old)
{
    record_ref ref = journal_append(engine->journal, record);
    uint64_t batch = journal_last_batch(engine->journal);
    if (engine->unsynced[batch % 2].batch != batch) {
        engine->unsynced[batch % 2].batch = batch;
        engine->unsynced[batch % 2].sequence = record->status.sequence;
    }
    if (old)
        hold_place(engine, engine_lane_of(engine, old)->queue, *engine_job(engine, old));
    return apply_job(engine, record, ref, !history_is_blank(&record->status.history), old);
}

job_handle rewrite_job(struct engine *engine, job_handle job, const struct record *record)
{
    record_ref ref = journal_append(engine->journal, record);
    struct lease *lease = lease_of(engine, job);
    if (lease)
        lease->attempts_max = record->job.options ? (uint32_t)record->job.options->attempts : 0;
    if (engine_job(engine, job)->state <= STATE_LEASED)
        hold_until_durable(engine, engine_lane_of(engine, job)->queue,
                           steady_key(engine_job(engine, job), engine->mark.offset).time);
    return apply_job(engine, record, ref, !history_is_blank(&record->status.history), job);
}

void change_job(struct engine *engine, job_handle job, const struct job_status *status,
                enum note_change change, struct text note)
{
    struct record record = {
        .type = RECORD_STATUS,
        .digest = engine_job(engine, job)->digest,
        .status = *status,
        .note = {change, note},
    };
    struct history *history = &record.status.history;
    if (change == NOTE_SET &&
        !(note.size && journal_may_grow(engine->journal, record_bytes_max(&record))))
        record.note.change = NOTE_CLEAR;
    if (change != NOTE_KEEP)
        history->error_is_lost = record.note.change != change;
    /* The sweep that noted its lease has yet to begin, or it would have come to the job first. */
    if (history->was_leased && status->state != STATE_LEASED) {
        history->was_leased = false;
        history->sweep = 0;
    }
    apply_status(engine, &record, journal_append(engine->journal, &record), job);
}

void hold_until_durable(struct engine *engine, struct queue *queue, int64_t steady)
{
    uint64_t batch = journal_last_batch(engine->journal);
    struct unsynced *unsynced = &queue->unsynced[batch % 2];
    if (unsynced->batch != batch || steady < unsynced->earliest)
        *unsynced = (struct unsynced){batch, steady};
}

void forget_job(struct engine *engine, job_handle job)
{
    struct record record;
    record.type = RECORD_END;
    record.digest = engine_job(engine, job)->digest;
    journal_append(engine->journal, &record);
    apply_end(engine, job);
}

/* Stop the job at its firing's own due time. */
static void rest(struct job_status *status, enum job_state state, int64_t at)
{
    status->time = status_due(status);
    status->history.retrying = false;
    status->state = state;
    if (state_has_ended(state))
        status->history.since = at;
}

static void rest_job(struct engine *engine, job_handle job, struct job_status *status,
                     enum job_state state, struct text note)
{
    rest(status, state, steady_now(engine));
    change_job(engine, job, status, note.size ? NOTE_SET : NOTE_KEEP, note);
}

static bool is_retained(const struct engine *engine, job_handle job)
{
    return engine_lane_of(engine, job)->queue->settings.retain_us != 0;
}

void end_job(struct engine *engine, job_handle job, enum job_state state)
{
    log_step(engine, job, TEXT(""), state_name(state));
    struct queue *queue = engine_lane_of(engine, job)->queue;
    struct job left = *engine_job(engine, job);
    if (is_retained(engine, job)) {
        struct job_status status = status_of(engine, job);
        rest_job(engine, job, &status, state, TEXT(""));
    } else {
        forget_job(engine, job);
    }
    hold_place(engine, queue, left);
}

void purge_job(struct engine *engine, job_handle job, struct text id, int64_t at)
{
    if (!is_retained(engine, job) || !id.size) {
        end_job(engine, job, STATE_PURGED);
        return;
    }
    log_step(engine, job, id, state_name(STATE_PURGED));
    struct record record = {.type = RECORD_JOB,
                            .digest = engine_job(engine, job)->digest,
                            .status = status_of(engine, job),
                            .queue = engine_lane_of(engine, job)->queue->name.text,
                            .job = {.id = id, .payload = TEXT("")}};
    rest(&record.status, STATE_PURGED, at);
    record.status.history.error_is_lost = false;
    rewrite_job(engine, job, &record);
}

void refire_job(struct engine *engine, job_handle job, struct job_status *status,
                struct instant time, enum note_change change, struct text note)
{
    status->history = (struct history){
        .firing = status->history.firing + status->late,
        .failed_firings = status->history.failed_firings,
        .sweep = status->history.sweep,
        .was_leased = status->history.was_leased,
        .error_is_lost = status->history.error_is_lost,
        .since =
            time.clock == WALL_CLOCK && time.us < engine->now[WALL_CLOCK] ? steady_now(engine) : 0,
    };
    status->time = time;
    status->state = STATE_WAITING;
    log_step(engine, job, TEXT(""), "has a new time");
    struct queue *queue = engine_lane_of(engine, job)->queue;
    struct job left = *engine_job(engine, job);
    change_job(engine, job, status, change, note);
    hold_place(engine, queue, left);
    hold_until_durable(engine, queue, as_steady(engine, time));
}

void revive_job(struct engine *engine, job_handle job, int64_t at)
{
    struct job_status status = status_of(engine, job);
    status.history.attempts = 0;
    status.history.lapsed = status.history.is_suspect = false;
    log_step(engine, job, TEXT(""), "revived");
    status.history.since = at;
    status.state = STATE_WAITING;
    change_job(engine, job, &status, NOTE_KEEP, TEXT(""));
    hold_until_durable(engine, engine_lane_of(engine, job)->queue, as_steady(engine, status.time));
}

static void report_failure(struct engine *engine, job_handle job, enum counter counter,
                           const char *what, struct text error)
{
    struct queue *queue = engine_lane_of(engine, job)->queue;
    store_count(&engine->store, queue, counter);
    struct decoded body;
    struct refusal refusal;
    bool has_id = journal_read(engine->journal, engine_job(engine, job)->body, CHECK_HEAD, &body,
                               &refusal) == RETRIEVAL_DONE;
    struct text id = has_id ? body.record.job.id : TEXT("a job");
    engine->setup.log(LOG_LEVEL_WARNING, "%s%.*s of queue %.*s %s: %.*s", has_id ? "job " : "",
                      TEXT_ARGS(id), TEXT_ARGS(queue->name.text), what, TEXT_ARGS(error));
}

static void end_firing_of_series(struct engine *engine, job_handle job, const struct repeat *repeat,
                                 struct job_status *status, enum job_state state, struct text error)
{
    if (state != STATE_DONE) {
        status->history.failed_firings++;
        report_failure(engine, job, COUNTER_FAILED_FIRINGS, "has lost a firing", error);
    }
    struct instant next = repeat_next(engine, repeat, status_due(status));
    if (next.us == NEVER) {
        error = TEXT("the series has no next firing; is its time zone still installed?");
        report_failure(engine, job, COUNTER_DIED, "is dead", error);
        rest_job(engine, job, status, STATE_DEAD, error);
        return;
    }
    store_count_many(&engine->store, engine_lane_of(engine, job)->queue, COUNTER_SKIPPED_FIRINGS,
                     repeat_count_between(engine, repeat, status_due(status), next));
    refire_job(engine, job, status, next, error.size ? NOTE_SET : NOTE_KEEP, error);
}

void end_firing(struct engine *engine, job_handle job, struct job_status *status,
                enum job_state state, struct text error)
{
    log_step(engine, job, TEXT(""), state_name(state));
    const struct detail *detail = engine_detail(engine, job);
    if (detail && detail->repeat) {
        end_firing_of_series(engine, job, detail->repeat, status, state, error);
    } else if (state == STATE_DEAD) {
        report_failure(engine, job, COUNTER_DIED, "is dead", error);
        rest_job(engine, job, status, state, error);
    } else if (is_retained(engine, job)) {
        rest_job(engine, job, status, state, TEXT(""));
    } else {
        forget_job(engine, job);
    }
}

void change_queue(struct engine *engine, const struct record *record)
{
    apply_queue(engine, record, journal_append(engine->journal, record));
}

enum journal_answer save_queue(struct engine *engine, struct queue *queue)
{
    struct record record = {
        .type = RECORD_QUEUE,
        .queue = queue->name.text,
        .of_queue = {&queue->settings, sweep_stored_plan(queue)},
    };
    enum journal_answer room =
        journal_reserve(engine->journal, record_bytes_max(&record), USE_STATUS);
    if (room == JOURNAL_YES) {
        change_queue(engine, &record);
        queue->rate_is_unsaved = false;
    }
    return room;
}
