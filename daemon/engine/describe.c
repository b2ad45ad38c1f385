#include "daemon/engine/describe.h"

#include "daemon/engine/clocks.h"
#include "daemon/engine/webhooks.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <stdio.h>

/* Writing a job as JSON costs about as much as this many PUTs. */
enum { STEPS_PER_DESCRIPTION = 12 };

static bool shows_urls(const struct session *session)
{
    return session->gate.grant.rights & RIGHT_WEBHOOK;
}

bool may_dump_route(const struct session *session, struct route route, struct refusal *refusal)
{
    return !route.url.size || shows_urls(session) ||
           refuse(refusal, ERROR_DENIED,
                  "this queue holds webhook URLs, so its DUMP or export needs the webhook right, "
                  "which the token lacks");
}

enum retrieval view_read(const struct session *session, job_handle job, enum view_kind kind,
                         struct view *view, struct refusal *refusal)
{
    struct engine *engine = session->engine;
    view->kind = kind;
    view->shows_urls = shows_urls(session);
    view->job = job;
    enum retrieval result = read_note(engine, job, view->error_room, &view->error, refusal);
    if (result != RETRIEVAL_DONE)
        return result;
    const struct detail *detail = engine_detail(engine, job);
    if (!view->error.size && detail && (detail->note || detail->history.error_is_lost))
        view->error = TEXT("the error's text is lost, as the disk was full or has failed");
    result = read_record(engine, engine_job(engine, job)->body,
                         kind == VIEW_LIST ? CHECK_HEAD : CHECK_ALL, &view->body, refusal);
    if (result != RETRIEVAL_DONE || kind != VIEW_DUMP)
        return result;
    const struct job_options *options = view->body.record.job.options;
    return !options || may_dump_route(session, options->route, refusal) ? RETRIEVAL_DONE
                                                                        : RETRIEVAL_FAILED;
}

static json_t *json_from_buffer(struct buffer *buffer)
{
    struct text text = buffer_text(buffer);
    json_t *string = buffer->failed ? NULL : json_stringn(text.data, text.size);
    buffer_deinit(buffer);
    return string;
}

/* Null when it is empty. */
static json_t *json_text(struct text text)
{
    if (!text.size)
        return json_null();
    if (text_is_utf8(text))
        return json_stringn_nocheck(text.data, text.size);
    struct buffer printable = {0};
    buffer_add_printable(&printable, text);
    return json_from_buffer(&printable);
}

static json_t *json_duration(int64_t us)
{
    char text[DURATION_TEXT_MAX];
    duration_format(text, us);
    return us ? json_string_nocheck(text) : json_null();
}

static json_t *json_instant(const struct engine *engine, struct instant instant)
{
    char text[INSTANT_TEXT_MAX];
    instant_format(text, as_wall(engine, instant));
    return json_string_nocheck(text);
}

static json_t *json_url(const struct engine *engine, struct route route, enum view_kind kind,
                        bool is_shown)
{
    if (route.url.size && !is_shown)
        return json_text(route.destination);
    if (!route.url.size || kind == VIEW_DUMP)
        return json_text(route.url);
    struct buffer shown = {0};
    engine->setup.transport.show_url(engine->setup.transport.context, route.url, &shown);
    return json_from_buffer(&shown);
}

static json_t *json_endpoint(struct route route)
{
    return route.url.size ? json_null() : json_text(route.destination);
}

/* An object that is dropped as soon as a part of it cannot be made. */
static void set(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

static void set_unless_null(json_t **object, const char *key, json_t *value)
{
    if (!json_is_null(value))
        set(object, key, value);
}

/* Error pages like to repeat the path and query, in any spelling. */
static struct text without_answers_body(struct text error)
{
    const char *colon = memchr(error.data, ':', error.size);
    if (colon && text_starts_with(error, TEXT("HTTP ")))
        error.size = (size_t)(colon - error.data);
    return error;
}

static json_t *json_last_error(const struct engine *engine, const struct view *view,
                               enum job_state state)
{
    const struct lane *lane = engine_lane_of(engine, view->job);
    struct route route = job_route(view->body.record.job.options, lane->queue);
    struct text error =
        route.url.size && !view->shows_urls ? without_answers_body(view->error) : view->error;
    if (view->kind == VIEW_DUMP || state > STATE_READY)
        return json_text(error);
    if (webhooks_lacks(engine, route.destination))
        return json_sprintf(
            "endpoint %.*s is not in the config file; the job waits until it is back",
            TEXT_ARGS(route.destination));
    if (state != STATE_READY || !webhooks_are_paused(engine, lane))
        return json_text(error);
    char held[ERROR_TEXT_BYTES_MAX + ORIGIN_BYTES_MAX + ERROR_BYTES_MAX];
    snprintf(held, sizeof held,
             "%.*s%spaused: calls to %.*s keep failing; the job waits, at no cost in attempts",
             TEXT_ARGS(error), error.size ? "; " : "", TEXT_ARGS(route.destination));
    return json_text(text_of(held));
}

static void set_options(const struct engine *engine, json_t **object, const struct view *view)
{
    const struct job_options *options = view->body.record.job.options;
    if (!options)
        return;
    if (options->attempts)
        set(object, "max_attempts", json_integer(options->attempts));
    set_unless_null(object, "expires", json_duration(options->expires_us));
    set_unless_null(object, "every", json_duration(options->every_us));
    set_unless_null(object, "cron", json_text(options->cron));
    set_unless_null(object, "tz", json_text(options->zone));
    set_unless_null(object, "url", json_url(engine, options->route, view->kind, view->shows_urls));
    set_unless_null(object, "endpoint", json_endpoint(options->route));
    set_unless_null(object, "type", json_text(options->type));
}

json_t *describe_job(struct engine *engine, const struct view *view)
{
    const struct record *body = &view->body.record;
    struct job_status status = status_of(engine, view->job);
    struct instant due = status_due(&status);
    if (status.state <= STATE_READY)
        status.state =
            status.time.us <= engine->now[status.time.clock] ? STATE_READY : STATE_WAITING;
    engine->steps_left -= STEPS_PER_DESCRIPTION;

    json_t *object = json_object();
    set(&object, "id", json_text(body->job.id));
    set(&object, "queue", json_text(body->queue));
    set(&object, "state", json_string_nocheck(state_name(status.state)));
    set(&object, "due", json_instant(engine, due));
    set(&object, "due_ms", json_integer(as_wall_ms(engine, due)));
    set(&object, "attempts",
        json_integer(status.history.attempts + (status.state == STATE_LEASED)));
    set(&object, "last_error", json_last_error(engine, view, status.state));
    if (status.history.retrying)
        set(&object, "retry_at", json_instant(engine, status.time));
    if (state_has_ended(status.state))
        set(&object, "ended_at",
            json_instant(engine, (struct instant){status.history.since, STEADY_CLOCK}));
    if (status.history.failed_firings)
        set(&object, "failed_firings", json_integer(status.history.failed_firings));
    set_options(engine, &object, view);
    if (view->kind == VIEW_DUMP) {
        if (status.late)
            set(&object, "late", json_true());
        set(&object, "clock", json_string_nocheck(due.clock == WALL_CLOCK ? "wall" : "steady"));
    }
    return object;
}

json_t *describe_settings(const struct session *session, const struct settings *settings,
                          enum view_kind kind)
{
    struct engine *engine = session->engine;
    char rate[RATE_TEXT_MAX] = "";
    if (settings->rate.count)
        rate_format(rate, settings->rate);
    engine->steps_left -= STEPS_PER_DESCRIPTION;

    json_t *object = json_object();
    set(&object, "attempts", json_integer(setting_or(settings->attempts, ATTEMPTS_DEFAULT)));
    set(&object, "backoff", json_duration(setting_or(settings->backoff_us, BACKOFF_US_DEFAULT)));
    set(&object, "max-backoff", json_duration(settings_max_backoff_us(settings)));
    set(&object, "rate", json_text(text_of(rate)));
    set(&object, "expires", json_duration(settings->expires_us));
    set(&object, "retain", json_duration(settings->retain_us));
    set(&object, "restart-grace", json_duration(settings->restart_grace_us));
    set(&object, "url", json_url(engine, settings->route, kind, shows_urls(session)));
    set(&object, "endpoint", json_endpoint(settings->route));
    set(&object, "paused", json_boolean(settings->paused));
    return object;
}

static int add_piece(const char *piece, size_t size, void *out)
{
    buffer_add(out, (struct text){piece, size});
    return 0;
}

void buffer_add_json(struct buffer *out, json_t *value)
{
    if (!value || json_dump_callback(value, add_piece, out, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        out->failed = true;
    json_decref(value);
}

enum step answer_json(struct session *session, json_t *value)
{
    answer(session, TEXT("OK "));
    buffer_add_json(reply_buffer(session), value);
    return answer(session, TEXT("\r\n"));
}
