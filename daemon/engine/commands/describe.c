#include "daemon/engine/commands/describe.h"

#include "daemon/engine/state/series.h"
#include "protocol/headers.h"
#include "protocol/json.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <stdio.h>

/* Writing a job as JSON costs about as much as this many PUTs. */
enum { STEPS_PER_DESCRIPTION = 2 };
enum { NEXT_FIRINGS_SHOWN = 5 };

bool may_dump_url(const struct request *request, struct text url, struct error *err)
{
    return !url.size || request->rights & RIGHT_WEBHOOK ||
           error_set(
               err, ERROR_DENIED,
               "this queue holds webhook URLs, so its DUMP or export needs the webhook right, "
               "which the token lacks");
}

static bool hides_headers(const struct state *state, const struct view *view)
{
    return !(view->rights & RIGHT_WEBHOOK) &&
           lane_destination(state_lane_of(state, view->job)).size;
}

static bool may_dump_job(const struct state *state, const struct request *request,
                         const struct view *view, struct error *err)
{
    const struct job_options *options = view->body.record.job.options;
    if (options && options->headers.size && hides_headers(state, view))
        return error_set(err, ERROR_DENIED,
                         "this queue holds webhooks with headers, so its DUMP or export needs the "
                         "webhook right, which the token lacks");
    return !options || may_dump_url(request, options->url, err);
}

enum retrieval view_read(struct state *state, const struct request *request, job_handle job,
                         enum view_kind kind, struct view *view, struct error *err)
{
    view->kind = kind;
    view->rights = request->rights;
    view->job = job;
    enum retrieval result = read_last_error(state, job, view->error_room, &view->error, err);
    if (result != RETRIEVAL_DONE)
        return result;
    const struct detail *detail = state_detail(state, job);
    if (!view->error.size && detail && (detail->last_error || detail->progress.error_is_lost))
        view->error = TEXT("the error's text is lost, as the disk was full or has failed");
    result = read_record(state, state_job(state, job)->body,
                         kind == VIEW_LIST ? CHECK_HEAD : CHECK_ALL, &view->body, err);
    if (result != RETRIEVAL_DONE || kind != VIEW_DUMP)
        return result;
    return may_dump_job(state, request, view, err) ? RETRIEVAL_DONE : RETRIEVAL_FAILED;
}

static void add_instant(const struct state *state, struct buffer *out, const char *key,
                        struct instant instant)
{
    char text[INSTANT_TEXT_MAX];
    instant_format(text, as_wall(state, instant));
    json_add_text(out, key, text_of(text));
}

static void add_field(struct buffer *out, const struct field *field, const void *values)
{
    union value value = {0};
    memcpy(&value, field_in(field, values), field->size);
    char text[DURATION_TEXT_MAX + RATE_TEXT_MAX + INSTANT_TEXT_MAX] = "";
    if (field->type == FIELD_FLAG) {
        json_add_flag(out, field->name, *(const bool *)field_in(field, values));
        return;
    }
    const struct option_spec *spec = &option_specs[field->option];
    if (spec->kind == KIND_NUMBER && (value.number || spec->min <= 0)) {
        json_add_number(out, field->name, value.number);
        return;
    }
    if (spec->kind == KIND_KEYWORD)
        snprintf(text, sizeof text, "%s", spec->keywords[value.number]);
    if (spec->kind == KIND_WHEN)
        instant_format(text, value.number);
    if (spec->kind == KIND_RATE && value.rate.count)
        rate_format(text, value.rate);
    if (spec->kind == KIND_DURATION && value.number)
        duration_format(text, value.number);
    /* A list is shown as it was given, since another spelling might be past the limit. */
    if (spec->kind == KIND_DURATIONS && durations_count(value.text) == 1)
        duration_format(text, durations_at(value.text, 0));
    json_add_text(out, field->name,
                  option_is_text(field->option) && !*text ? value.text : text_of(text));
}

/* Make a copy's URL and destination into what is to be shown as "url" and "endpoint". */
static void show_route(const struct state *state, uint32_t rights, enum view_kind kind,
                       struct text *url, struct text *destination, struct buffer *room)
{
    if (!url->size)
        return;
    if (!(rights & RIGHT_WEBHOOK)) {
        *url = *destination;
    } else if (kind != VIEW_DUMP) {
        state->setup.transport.show_url(state->setup.transport.context, *url, room);
        *url = buffer_text(room);
    }
    *destination = TEXT("");
}

static void add_last_error(const struct webhooks *webhooks, const struct view *view,
                           enum job_state job_state, struct buffer *out)
{
    const struct lane *lane = state_lane_of(webhooks->state, view->job);
    struct route route = job_route(view->body.record.job.options, lane->queue);
    struct text error = route.url.size && !(view->rights & RIGHT_WEBHOOK)
                            ? without_answers_body(view->error)
                            : view->error;
    bool may_be_held = view->kind != VIEW_DUMP && job_state <= STATE_READY;
    char held[ERROR_TEXT_BYTES_MAX + ORIGIN_BYTES_MAX + ERROR_BYTES_MAX];
    *held = '\0';
    if (may_be_held && webhooks_lacks(webhooks->state, route.destination))
        snprintf(held, sizeof held,
                 "endpoint %.*s is not in the config file; the job waits until it is back",
                 TEXT_ARGS(route.destination));
    else if (may_be_held && job_state == STATE_READY && webhooks_are_paused(webhooks, lane))
        snprintf(held, sizeof held,
                 "%.*s%spaused: calls to %.*s keep failing; the job waits, at no cost in attempts",
                 TEXT_ARGS(error), error.size ? "; " : "", TEXT_ARGS(route.destination));
    json_add_text(out, "last_error", *held ? text_of(held) : error);
}

static void add_options(const struct state *state, const struct view *view, struct buffer *out)
{
    struct job_options shown = *view->body.record.job.options;
    struct buffer url = {0};
    show_route(state, view->rights, view->kind, &shown.url, &shown.destination, &url);
    for (const struct field *field = job_fields; field->tag; field++)
        if (field->option == OPTION_HEADER && shown.headers.size)
            json_add_headers(out, field->name, shown.headers, !hides_headers(state, view));
        else if (field->name && field_is_set(field, &shown))
            add_field(out, field, &shown);
    if (view->kind == VIEW_DUMP && shown.headers.size && !shown.headers_may_leave)
        json_add_flag(out, "headers_held", true);
    out->failed |= url.failed;
    buffer_deinit(&url);
}

static void add_series(const struct state *state, const struct view *view,
                       const struct series *series, const struct job_status *status,
                       struct buffer *out)
{
    if (view->kind == VIEW_DUMP)
        add_instant(state, out, "start", series->start);
    if (view->kind != VIEW_GET || status->state > STATE_LEASED)
        return;
    json_add_opening(out, "next_firings", "[");
    struct instant time = series_next(state, series, status_due(status), false);
    for (uint32_t count = 1; count <= NEXT_FIRINGS_SHOWN &&
                             series_includes(state, series, time, status->progress.fired + count);
         count++) {
        add_instant(state, out, NULL, time);
        time = series_after(state, series, time);
    }
    buffer_add(out, TEXT("]"));
}

/* Inlined, the calls know the lengths of their keys. */
__attribute__((flatten)) static void add_basics(const struct state *state,
                                                const struct record *body,
                                                const struct job_status *status, struct buffer *out)
{
    json_add_text(out, "id", body->job.id);
    json_add_text(out, "queue", body->queue);
    json_add_text(out, "state", text_of(state_name(status->state)));
    add_instant(state, out, "due", status_due(status));
    json_add_number(out, "due_ms", as_wall_ms(state, status_due(status)));
    json_add_number(out, "attempts", status->progress.attempts + (status->state == STATE_LEASED));
}

void describe_job(const struct webhooks *webhooks, const struct view *view, struct buffer *out)
{
    struct state *state = webhooks->state;
    const struct record *body = &view->body.record;
    struct job_status status = status_of(state, view->job);
    struct instant due = status_due(&status);
    status.state = present_state(state, view->job);
    budget_spend(&state->budget, STEPS_PER_DESCRIPTION);

    add_basics(state, body, &status, out);
    add_last_error(webhooks, view, status.state, out);
    if (status.progress.retrying)
        add_instant(state, out, "retry_at", status.time);
    if (state_has_ended(status.state))
        add_instant(state, out, "ended_at", (struct instant){status.progress.since, STEADY_CLOCK});
    if (status.progress.failed_firings)
        json_add_number(out, "failed_firings", status.progress.failed_firings);
    if (status.progress.fired)
        json_add_number(out, "fired", status.progress.fired);
    if (body->job.options)
        add_options(state, view, out);
    const struct detail *detail = state_detail(state, view->job);
    if (detail && detail->series)
        add_series(state, view, detail->series, &status, out);
    if (view->kind == VIEW_DUMP) {
        if (status.late)
            json_add_flag(out, "late", true);
        json_add_text(out, "clock", due.clock == WALL_CLOCK ? TEXT("wall") : TEXT("steady"));
    }
}

void describe_settings(struct state *state, const struct request *request,
                       const struct settings *settings, enum view_kind kind, struct buffer *out)
{
    struct settings shown = *settings;
    shown.attempts = setting_or(settings->attempts, ATTEMPTS_DEFAULT);
    shown.backoff = settings->backoff.size ? settings->backoff
                                           : text_of(option_specs[OPTION_BACKOFF].fallback_is);
    shown.max_backoff_us = settings_max_backoff_us(settings);
    struct buffer url = {0};
    show_route(state, request->rights, kind, &shown.url, &shown.destination, &url);
    json_add_opening(out, kind == VIEW_DUMP ? "settings" : NULL, "{");
    for (const struct field *field = setting_fields; field->tag; field++)
        if (field->name)
            add_field(out, field, &shown);
    buffer_add(out, TEXT("}"));
    budget_spend(&state->budget, STEPS_PER_DESCRIPTION);
    out->failed |= url.failed;
    buffer_deinit(&url);
}
