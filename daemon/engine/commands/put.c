/* PUT, and RESTORE, which is a PUT that brings the job's past along. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/state/clock.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/series.h"

/* A job on its way into the journal. */
struct draft {
    struct record record;
    struct job_options options;
    char origin[ORIGIN_BYTES_MAX];
};

static bool draft_time(const struct client *client, const struct request *request,
                       const struct zone *zone, struct instant *time, struct error *err)
{
    const struct state *state = client->state;
    if (!resolve_when(client, request->when, zone, time, err))
        return false;
    if (request_number(request, OPTION_CLOCK, WALL_CLOCK) == STEADY_CLOCK)
        *time = (struct instant){as_steady(state, *time), STEADY_CLOCK};
    if (!request_has(request, OPTION_CRON))
        return true;

    struct cron cron;
    if (!cron_parse(request_text(request, OPTION_CRON), &cron, err))
        return false;
    if (request->verb == VERB_PUT)
        *time = (struct instant){cron_next(&cron, zone, as_wall(state, *time) - 1), WALL_CLOCK};
    return time->us != NEVER ||
           error_set(err, ERROR_RANGE, "that cron expression never fires after that time");
}

static bool draft_options(const struct client *client, const struct request *request,
                          struct draft *draft, struct error *err)
{
    draft->record.job.options = NULL;
    /* Without a cron expression, a zone only says how to read the time. */
    if (!(request->given & JOB_FIELD_OPTIONS & ~OPTION_BIT(OPTION_TZ)))
        return true;
    struct job_options *options = &draft->options;
    *options = (struct job_options){0};
    fields_take(job_fields, options, request);
    if (!options->cron.size)
        options->zone = TEXT("");
    if (options->every_us || options->cron.size)
        options->start = draft->record.status.time;
    draft->record.job.options = options;
    struct route route;
    if (!resolve_route(client, request, draft->origin, &route, err))
        return false;
    options->destination = route.destination;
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
           (rule == IF_EXISTS_LATER && as_steady(state, time) > as_steady(state, status_due(old)));
}

static enum step answer_exists(struct client *client, struct text id, const struct job_status *old)
{
    return answer(client, (struct result){.status = STATUS_EXISTS,
                                          .state = old->state,
                                          .number = as_wall_ms(client->state, status_due(old)),
                                          .data = id});
}

/* A program that registers its schedules at each start must not lose a firing by it. */
static bool keeps_firing(struct state *state, job_handle old, const struct job_options *options)
{
    const struct detail *detail = state_detail(state, old);
    if (!options || !detail || !detail->series)
        return false;
    struct job_status status = status_of(state, old);
    struct instant due = status_due(&status);
    return status.state <= STATE_LEASED && due.us <= state->now[due.clock] &&
           series_matches(state, detail->series, options);
}

enum step run_put(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    struct draft draft;
    struct record *record = &draft.record;
    record->type = RECORD_JOB;
    record->queue = request->queue;
    record->job.payload = request->payload;
    record->status = (struct job_status){.state = STATE_WAITING};

    const struct zone *zone;
    enum step step = STEP_DONE;
    if (!resolve_zone(client, request, &zone, &step))
        return step;
    struct error err;
    if (!draft_time(client, request, zone, &record->status.time, &err) ||
        !draft_options(client, request, &draft, &err))
        return answer_error(client, &err);
    struct instant due = record->status.time;
    if (request->verb == VERB_RESTORE)
        draft_past(state, request, &record->status);

    struct result result = {0};
    job_handle old = draft_identity(state, client->command, record);
    if (old) {
        struct job_status status = status_of(state, old);
        if (!replaces(state, request, &status, due))
            return answer_exists(client, request->id, &status);
        result.is_late = record->status.late = status.late;
        result.is_replaced = true;
    }
    struct text destination = record->job.options ? draft.options.destination : TEXT("");
    if (!limits_allow(state, request->queue, destination, &err))
        return answer_error(client, &err);

    struct text error = request_text(request, OPTION_REASON);
    char kept_error[ERROR_TEXT_BYTES_MAX];
    bool is_same_firing = old && keeps_firing(state, old, record->job.options);
    if (is_same_firing) {
        enum retrieval read = read_last_error(state, old, kept_error, &error, &err);
        if (read != RETRIEVAL_DONE)
            return wait_on_read(client, read, &err);
        record->status = status_of(state, old);
        due = status_due(&record->status);
    }
    size_t size = record_bytes_max(record) + (error.size ? JOB_CHANGE_BYTES_MAX + error.size : 0);
    if (!find_room(client, size, USE_NEW_JOB, &step))
        return step;
    job_handle job = is_same_firing ? rewrite_job(state, old, record) : put_job(state, record, old);
    if (error.size)
        change_job(state, job, &record->status, LAST_ERROR_SET, error);
    store_count(&state->store, state_lane_of(state, job)->queue, COUNTER_PUT);
    spend_bytes(state, size);
    log_step(state, job, record->job.id, old ? "replaced" : "put");
    result.data = record->job.id;
    result.number = as_wall_ms(state, due);
    return answer(client, result);
}
