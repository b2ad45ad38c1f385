/* PUT, and RESTORE, which is a PUT that brings the job's past along. */

#include "daemon/engine/changes.h"
#include "daemon/engine/clocks.h"
#include "daemon/engine/commands.h"
#include "daemon/engine/limits.h"
#include "daemon/engine/repeat.h"
#include "daemon/engine/webhooks.h"
#include "protocol/commands.h"
#include "protocol/names.h"

#include <stdio.h>

#define STORED_OPTIONS                                                                             \
    (OPTION_BIT(OPTION_URL) | OPTION_BIT(OPTION_ENDPOINT) | OPTION_BIT(OPTION_TYPE) |              \
     OPTION_BIT(OPTION_ATTEMPTS) | OPTION_BIT(OPTION_EXPIRES) | OPTION_BIT(OPTION_EVERY) |         \
     OPTION_BIT(OPTION_CRON))

/* A job on its way into the journal. */
struct draft {
    struct record record;
    struct job_options options;

    char origin[ORIGIN_BYTES_MAX];
};

bool route_of(const struct session *session, const struct request *request,
              char origin[ORIGIN_BYTES_MAX], struct route *route, struct refusal *refusal)
{
    const struct engine *engine = session->engine;
    const struct webhook_transport *transport = &engine->setup.transport;
    *route =
        (struct route){request_text(request, OPTION_URL), request_text(request, OPTION_ENDPOINT)};
    if (route->url.size) {
        if (!transport->check_url(transport->context, route->url, origin, refusal))
            return false;
        route->destination = text_of(origin);
        return true;
    }
    /* The same answer for a name that the config lacks, so that names cannot be probed. */
    if (route->destination.size && session->gate.grant.prefix_size &&
        !transport->lists_queue(transport->context, route->destination, request->queue))
        return refuse(refusal, ERROR_DENIED,
                      "a token with a prefix may use an endpoint only for the queues that its "
                      "section lists; add queues = %.*s* under [endpoint %.*s] in the daemon's "
                      "config file",
                      TEXT_ARGS(grant_prefix(&session->gate.grant)), TEXT_ARGS(route->destination));
    /* A restored job is kept like any other whose endpoint has left the config. */
    return request->verb == VERB_RESTORE || !webhooks_lacks(engine, route->destination) ||
           refuse(refusal, ERROR_UNKNOWN,
                  "there is no endpoint %.*s; add an [endpoint %.*s] section to the daemon's "
                  "config file, or use url=",
                  TEXT_ARGS(route->destination), TEXT_ARGS(route->destination));
}

static bool draft_time(const struct session *session, const struct request *request,
                       struct instant *time, struct refusal *refusal)
{
    struct engine *engine = session->engine;
    const struct zone *zone = NULL;
    if (request_has(request, OPTION_TZ) &&
        !zones_find(engine->zones, request_text(request, OPTION_TZ), &zone, refusal))
        return false;
    if (!when_resolve(session, request->when, zone, time, refusal))
        return false;
    if (request_number(request, OPTION_CLOCK, WALL_CLOCK) == STEADY_CLOCK)
        *time = (struct instant){as_steady(engine, *time), STEADY_CLOCK};
    if (!request_has(request, OPTION_CRON))
        return true;

    struct cron cron;
    if (!cron_parse(request_text(request, OPTION_CRON), &cron, refusal))
        return false;
    if (request->verb == VERB_PUT)
        *time = (struct instant){cron_next(&cron, zone, as_wall(engine, *time) - 1), WALL_CLOCK};
    return time->us != NEVER ||
           refuse(refusal, ERROR_RANGE, "that cron expression never fires after that time");
}

static bool draft_options(const struct session *session, const struct request *request,
                          struct draft *draft, struct refusal *refusal)
{
    draft->record.job.options = NULL;
    if (!(request->given & STORED_OPTIONS))
        return true;
    struct job_options *options = &draft->options;
    *options = (struct job_options){
        .attempts = request_number(request, OPTION_ATTEMPTS, 0),
        .expires_us = request_number(request, OPTION_EXPIRES, 0),
        .every_us = request_number(request, OPTION_EVERY, 0),
        .cron = request_text(request, OPTION_CRON),
        .type = request_text(request, OPTION_TYPE),
    };
    if (options->every_us || options->cron.size)
        options->anchor = draft->record.status.time;
    if (options->cron.size)
        options->zone = request_text(request, OPTION_TZ);
    draft->record.job.options = options;
    return route_of(session, request, draft->origin, &options->route, refusal);
}

static void draft_past(const struct engine *engine, const struct request *request,
                       struct job_status *status)
{
    struct history *history = &status->history;
    enum job_state state = (enum job_state)request_number(request, OPTION_STATE, STATE_WAITING);
    history->attempts = (uint32_t)request_number(request, OPTION_TRIED, 0);
    status->late = request_number(request, OPTION_LATE, 0) || history->attempts ||
                   state == STATE_LEASED || state == STATE_DEAD;
    /* A delivery that was cut off costs no attempt. */
    if (state == STATE_LEASED && history->attempts)
        history->attempts--;
    if (state >= STATE_DEAD) {
        status->state = state;
    } else if (request_has(request, OPTION_RETRY_AT)) {
        status_set_retry(status,
                         (struct instant){request_number(request, OPTION_RETRY_AT, 0), WALL_CLOCK});
    }
    if (state_has_ended(state)) {
        int64_t ended = request_number(request, OPTION_ENDED_AT, engine->now[WALL_CLOCK]);
        history->since = later(1, ended - engine->mark.offset);
    }
}

/* Give the draft its id, digest and sequence number. Returns the job that has that id now. */
static job_handle draft_identity(struct engine *engine, struct item *item, struct record *record)
{
    job_handle old = 0;
    /* A caller may have chosen, or restored, the very id that we made. */
    while ((old = find_job(engine, item->digest)) && item->request.id.data == item->made_id)
        item_make_id(engine, item);
    record->job.id = item->request.id;
    record->digest = item->digest;
    record->status.sequence = take_sequence(engine);
    return old;
}

static bool replaces(const struct engine *engine, const struct request *request,
                     const struct job_status *old, struct instant time)
{
    if (request->verb == VERB_RESTORE)
        return false;
    int64_t rule = request_number(request, OPTION_IF_EXISTS, IF_EXISTS_KEEP);
    return old->state == STATE_DEAD || rule == IF_EXISTS_REPLACE ||
           (rule == IF_EXISTS_LATER &&
            as_steady(engine, time) > as_steady(engine, status_due(old)));
}

static enum step answer_exists(struct session *session, struct text id,
                               const struct job_status *old)
{
    char rest[sizeof " cancelled\r\n"] = "\r\n";
    if (state_has_ended(old->state))
        snprintf(rest, sizeof rest, " %s\r\n", state_name(old->state));
    return answer_job(session, TEXT("EXISTS "), id, status_due(old), text_of(rest));
}

/* A program that registers its schedules at each start must not lose a firing by it. */
static bool keeps_firing(struct engine *engine, job_handle old, const struct job_options *options)
{
    const struct detail *detail = engine_detail(engine, old);
    if (!options || !detail || !detail->repeat)
        return false;
    struct job_status status = status_of(engine, old);
    struct instant due = status_due(&status);
    return status.state <= STATE_LEASED && due.us <= engine->now[due.clock] &&
           repeat_matches(engine, detail->repeat, options);
}

enum step run_put(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    struct draft draft;
    struct record *record = &draft.record;
    record->type = RECORD_JOB;
    record->queue = request->queue;
    record->job.payload = request->payload;
    record->status = (struct job_status){.state = STATE_WAITING};

    struct refusal refusal;
    if (!draft_time(session, request, &record->status.time, &refusal) ||
        !draft_options(session, request, &draft, &refusal))
        return answer_refusal(session, &refusal);
    struct instant due = record->status.time;
    if (request->verb == VERB_RESTORE)
        draft_past(engine, request, &record->status);

    struct text outcome = TEXT("\r\n");
    job_handle old = draft_identity(engine, session_item(session), record);
    if (old) {
        struct job_status status = status_of(engine, old);
        if (!replaces(engine, request, &status, due))
            return answer_exists(session, request->id, &status);
        record->status.late = status.late;
        outcome = status.late ? TEXT(" replaced late\r\n") : TEXT(" replaced\r\n");
    }
    struct text destination = record->job.options ? draft.options.route.destination : TEXT("");
    if (!limits_allow(engine, request->queue, destination, &refusal))
        return answer_refusal(session, &refusal);

    struct text error = request_text(request, OPTION_REASON);
    char kept_error[ERROR_TEXT_BYTES_MAX];
    bool is_same_firing = old && keeps_firing(engine, old, record->job.options);
    if (is_same_firing) {
        enum retrieval read = read_note(engine, old, kept_error, &error, &refusal);
        if (read != RETRIEVAL_DONE)
            return read == RETRIEVAL_PENDING ? wait_on_disk(session)
                                             : answer_refusal(session, &refusal);
        record->status = status_of(engine, old);
        due = status_due(&record->status);
    }
    size_t size = record_bytes_max(record) + (error.size ? JOB_CHANGE_BYTES_MAX + error.size : 0);
    enum step step = STEP_DONE;
    if (!find_room(session, size, USE_NEW_JOB, &step))
        return step;
    job_handle job =
        is_same_firing ? rewrite_job(engine, old, record) : put_job(engine, record, old);
    if (error.size)
        change_job(engine, job, &record->status, NOTE_SET, error);
    store_count(&engine->store, engine_lane_of(engine, job)->queue, COUNTER_PUT);
    spend_bytes(engine, size);
    log_step(engine, job, record->job.id, old ? "replaced" : "put");
    return answer_job(session, TEXT("OK "), record->job.id, due, outcome);
}
