/* PUT, and RESTORE, which is a PUT that brings the job's past along. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/draft.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/state/clock.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/series.h"

/* The first slot of a series that is put, or the start of one that is restored. */
static bool draft_start(struct state *state, const struct request *request, const struct zone *zone,
                        struct draft *draft, struct error *err)
{
    struct job_options *options = &draft->options;
    struct instant *time = &draft->record.status.time;
    if (request->verb == VERB_RESTORE) {
        struct instant start = {request_number(request, OPTION_START, 0), WALL_CLOCK};
        if (!request_has(request, OPTION_START))
            start = (struct instant){time->us - jitter_of(&draft->record), time->clock};
        options->start = as_on(state, options->every_us ? time->clock : WALL_CLOCK, start);
        return true;
    }
    struct cron cron;
    if (options->cron.size && cron_parse(options->cron, &cron, err))
        *time = (struct instant){cron_next(&cron, zone, as_wall(state, *time) - 1), WALL_CLOCK};
    options->start = *time;
    return time->us != NEVER ||
           error_set(err, ERROR_RANGE, "that cron expression never fires after that time");
}

static bool draft_time(const struct client *client, const struct request *request,
                       const struct zone *zone, struct draft *draft, struct error *err)
{
    struct state *state = client->state;
    struct instant *time = &draft->record.status.time;
    if (!resolve_when(client, request->when, zone, time, err))
        return false;
    if (request_number(request, OPTION_CLOCK, WALL_CLOCK) == STEADY_CLOCK)
        *time = as_on(state, STEADY_CLOCK, *time);
    const struct job_options *options = draft->record.job.options;
    if (options_repeat(options) && !draft_start(state, request, zone, draft, err))
        return false;
    if (!options || request->verb == VERB_RESTORE)
        return true;
    time->us += jitter_of(&draft->record);
    if (options->missed == MISSED_SKIP && time->us <= state->now[time->clock] - MISSED_AFTER_US) {
        struct series series = series_of(state, &draft->record);
        struct instant next = series_next(state, &series, *time, true);
        *time = next.us == NEVER ? *time : next;
    }
    return true;
}

static void draft_past(const struct state *state, const struct request *request,
                       struct job_status *status)
{
    struct progress *progress = &status->progress;
    enum job_state restored = (enum job_state)request_number(request, OPTION_STATE, STATE_WAITING);
    progress->attempts = (uint32_t)request_number(request, OPTION_TRIED, 0);
    status->late = request_number(request, OPTION_LATE, 0) || progress->attempts ||
                   restored == STATE_LEASED || restored == STATE_DEAD;
    progress->fired = (uint32_t)request_number(request, OPTION_FIRED, 0);
    progress->failed_firings = (uint32_t)request_number(request, OPTION_FAILED_FIRINGS, 0);
    progress->has_started = restored == STATE_LEASED;
    /* A delivery that was cut off costs no attempt. */
    if (restored == STATE_LEASED && progress->attempts)
        progress->attempts--;
    if (restored >= STATE_DEAD) {
        status->state = restored;
    } else if (request_has(request, OPTION_RETRY_AT)) {
        status_set_retry(status,
                         (struct instant){request_number(request, OPTION_RETRY_AT, 0), WALL_CLOCK});
    }
    if (state_has_ended(restored)) {
        int64_t ended = request_number(request, OPTION_ENDED_AT, state->now[WALL_CLOCK]);
        progress->since = later(1, ended - state->checkpoint.offset);
    }
}

/* Give the draft its id, digest and sequence number. Returns the job that has that id now. */
static job_handle draft_identity(struct state *state, struct command *command,
                                 struct record *record)
{
    job_handle old = 0;
    /* A caller may have chosen, or restored, the very id that we made. */
    while ((old = find_job(state, command->digest)) && command->request.id.data == command->made_id)
        make_id(state, command);
    record->job.id = command->request.id;
    record->digest = command->digest;
    record->status.sequence = take_sequence(state);
    return old;
}

static bool replaces(const struct state *state, const struct request *request,
                     const struct job_status *old, struct instant time)
{
    if (request->verb == VERB_RESTORE)
        return false;
    int64_t rule = request_number(request, OPTION_IF_EXISTS, IF_EXISTS_KEEP);
    return old->state == STATE_DEAD || rule == IF_EXISTS_REPLACE ||
           (rule == IF_EXISTS_UPDATE && !state_has_ended(old->state)) ||
           (rule == IF_EXISTS_LATER && as_steady(state, time) > as_steady(state, status_due(old)));
}

static enum step answer_exists(struct client *client, struct text id, const struct job_status *old)
{
    return answer(client, (struct result){.status = STATUS_EXISTS,
                                          .state = old->state,
                                          .number = as_wall_ms(client->state, status_due(old)),
                                          .data = id});
}

static bool is_update(const struct request *request)
{
    return request_number(request, OPTION_IF_EXISTS, IF_EXISTS_KEEP) == IF_EXISTS_UPDATE;
}

/* Whether the old job's firing goes on. A program that registers its schedules at each start must
 * not lose one by it. */
static bool keeps_firing(struct state *state, const struct request *request, job_handle old,
                         const struct job_options *options)
{
    const struct detail *detail = state_detail(state, old);
    const struct series *series = detail ? detail->series : NULL;
    bool updates = is_update(request);
    if (state_job(state, old)->state > STATE_LEASED || !series != !options_repeat(options))
        return false;
    if (!series)
        return updates;
    struct job_status status = status_of(state, old);
    struct instant due = status_due(&status);
    return (updates || due.us <= state->now[due.clock]) && series_matches(state, series, options);
}

static void keep_firing(struct state *state, const struct request *request, job_handle old,
                        struct draft *draft)
{
    const struct detail *detail = state_detail(state, old);
    struct instant start = draft->options.start;
    draft_keep_firing(state, draft, old, detail && detail->series ? detail->series->jitter_us : 0);
    if (!is_update(request)) {
        draft->options.start = start;
        draft->record.status.progress.fired = 0;
    }
}

enum step run_put(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    const struct zone *zone;
    enum step step = STEP_DONE;
    if (!resolve_zone(client, request, &zone, &step))
        return step;

    struct draft draft;
    struct record *record = &draft.record;
    record->type = RECORD_JOB;
    record->queue = request->queue;
    record->job.payload = request->payload;
    record->job.options = NULL;
    record->status = (struct job_status){.state = STATE_WAITING};
    draft.last_error = request_text(request, OPTION_REASON);
    job_handle old = draft_identity(state, client->command, record);
    bool has_options = request->given & JOB_FIELD_OPTIONS;
    if (has_options || old)
        draft.options = (struct job_options){0};
    struct error err;
    if ((has_options && (!draft_take_options(client, request, zone, &draft, &err) ||
                         !draft_check(client, request, &draft, &err))) ||
        !draft_time(client, request, zone, &draft, &err))
        return answer_error(client, &err);
    if (request->verb == VERB_RESTORE)
        draft_past(state, request, &record->status);

    struct result result = {.data = record->job.id};
    if (old) {
        struct job_status status = status_of(state, old);
        if (!replaces(state, request, &status, record->status.time))
            return answer_exists(client, request->id, &status);
        result.is_late = record->status.late = status.late;
        result.is_replaced = true;
    }
    bool is_same_firing = old && keeps_firing(state, request, old, record->job.options);
    if (is_same_firing) {
        enum retrieval read =
            read_last_error(state, old, draft.last_error_room, &draft.last_error, &err);
        if (read != RETRIEVAL_DONE)
            return wait_on_read(client, read, &err);
        keep_firing(state, request, old, &draft);
    }
    if ((has_options && request->verb == VERB_PUT && !draft_check_end(state, &draft, &err)) ||
        !limits_allow(state, request->queue, has_options ? draft.options.destination : TEXT(""),
                      &err))
        return answer_error(client, &err);
    size_t size = record_bytes_max(record) + draft_extra_bytes(&draft);
    if (!find_room(client, size + (old ? EVENT_RECORD_BYTES_MAX : 0), USE_NEW_JOB, &step))
        return step;

    struct instant due = status_due(&record->status);
    struct replacement replacement;
    bool has_event = old && keeps_history(state) &&
                     !state_has_ended(state_job(state, old)->state) &&
                     !(is_same_firing && is_update(request));
    if (has_event)
        replacement_begin(state, old, due, &replacement);
    job_handle job = is_same_firing ? rewrite_job(state, old, record) : put_job(state, record, old);
    if (has_event)
        replacement_end(state, job, &replacement);
    draft_store_last_error(state, &draft, job);
    store_count(&state->store, state_lane_of(state, job)->queue, COUNTER_PUT);
    spend_bytes(state, size);
    log_step(state, job, record->job.id, old ? "replaced" : "put");
    result.number = as_wall_ms(state, due);
    return answer(client, result);
}
