#include "daemon/engine/commands/draft.h"

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/state/changes.h"
#include "daemon/engine/state/series.h"
#include "protocol/headers.h"
#include "protocol/rules.h"

/* Headers were meant for one destination, so they do not follow a job to another. */
static bool take_route(const struct client *client, const struct request *request, struct route old,
                       struct draft *draft, struct error *err)
{
    struct job_options *options = &draft->options;
    struct route route;
    if (!resolve_route(client, request, draft->origin, &route, err))
        return false;
    route = route_after(request, old, route);
    options->url = route.url;
    options->destination = route.destination;
    if (!request_has(request, OPTION_HEADER) && !text_equal(old.destination, route.destination))
        options->headers = TEXT("");
    return true;
}

static bool take_schedule(const struct client *client, const struct request *request,
                          const struct zone *zone, struct job_options *options, struct error *err)
{
    if (request_number(request, OPTION_EVERY, 0))
        options->cron = TEXT("");
    struct cron cron;
    if (request_text(request, OPTION_CRON).size) {
        options->every_us = 0;
        if (!cron_parse(options->cron, &cron, err))
            return false;
        if (request->verb == VERB_UPDATE &&
            cron_next(&cron, zone, client->state->now[WALL_CLOCK]) == NEVER)
            return error_set(err, ERROR_RANGE, "that cron expression never fires again");
    }
    /* Without a cron expression, a zone only says how to read a time. */
    if (!options->cron.size)
        options->zone = TEXT("");
    struct when when = request_when(request, OPTION_UNTIL);
    struct instant until;
    if (when.kind == WHEN_ABSENT)
        return true;
    if (!resolve_when(client, when, zone, &until, err))
        return false;
    options->until_us = later(1, as_wall(client->state, until));
    return true;
}

bool draft_take_options(const struct client *client, const struct request *request,
                        const struct zone *zone, struct draft *draft, struct error *err)
{
    struct job_options *options = &draft->options;
    struct route old = ROUTE_OF(options);
    fields_take(job_fields, options, request);
    if (!take_schedule(client, request, zone, options, err) ||
        !take_route(client, request, old, draft, err))
        return false;
    if (request_has(request, OPTION_HEADER) || !options->headers.size)
        options->headers_may_leave =
            options->headers.size && !request_number(request, OPTION_HEADERS_HELD, 0) &&
            (request->rights & RIGHT_WEBHOOK || headers_only_trace(options->headers));

    uint64_t set = fields_options(job_fields, options);
    uint64_t useless = options_without_use(set | request_options_set(request));
    if (useless & request->given)
        return refuse_useless_option(useless & request->given, err);
    for (const struct field *field = job_fields; useless && field->tag; field++)
        if (useless & OPTION_BIT(field->option))
            memset(field_in(field, options), 0, field->size);
    if (!options_repeat(options))
        options->start = (struct instant){0};
    draft->record.job.options = set & ~useless ? options : NULL;
    return true;
}

bool draft_check(const struct client *client, const struct request *request,
                 const struct draft *draft, struct error *err)
{
    const struct job_options *options = &draft->options;
    if (options->method == METHOD_GET && draft->record.job.payload.size)
        return error_set(
            err, ERROR_SYNTAX,
            "a GET request has no body; leave the payload out, or use another method=");
    if (request->rights & RIGHT_WEBHOOK || options->destination.size ||
        headers_only_trace(options->headers))
        return true;
    const struct queue *queue = store_find_queue(&client->state->store, request->queue);
    return !queue || !queue->settings.url.size ||
           error_set(err, ERROR_DENIED,
                     "this queue's jobs go to a URL, so one with headers needs the "
                     "webhook right, which the token lacks");
}

bool draft_check_end(struct state *state, const struct draft *draft, struct error *err)
{
    const struct job_status *status = &draft->record.status;
    if ((!draft->options.until_us && !draft->options.firings_max) || status->state > STATE_READY ||
        firing_has_started(&status->progress))
        return true;
    struct series series = series_of(state, &draft->record);
    char due[INSTANT_TEXT_MAX];
    instant_format(due, as_wall(state, status_due(status)));
    return series_includes(state, &series, status_due(status), status->progress.fired) ||
           error_set(err, ERROR_RANGE,
                     "with that until= or count=, the series would end before its next firing, "
                     "at %s; give a later end, or CANCEL it",
                     due);
}

void draft_keep_firing(struct state *state, struct draft *draft, job_handle job, int64_t jitter_us)
{
    struct job_options *options = &draft->options;
    struct job_status *status = &draft->record.status;
    *status = status_of(state, job);
    /* It may be coming to another group, which its lease does not hold. */
    status->progress.has_started |= status->state == STATE_LEASED;
    if (!options_repeat(options))
        return;
    const struct detail *detail = state_detail(state, job);
    const struct series *old = detail ? detail->series : NULL;
    struct instant due = status_due(status);
    if (!old || !series_matches(state, old, options)) {
        options->start = options->every_us
                             ? (struct instant){due.us - jitter_us + options->every_us, due.clock}
                             : (struct instant){as_wall(state, due) - jitter_us + 1, WALL_CLOCK};
    } else if (jitter_of(&draft->record) != jitter_us) {
        /* Or the present firing's slot could come again, with its new jitter. */
        options->start = series_after(state, old, due);
        options->start.us = earlier(options->start.us, INSTANT_US_MAX) - jitter_us;
    } else {
        options->start = old->start;
    }
}

size_t draft_extra_bytes(const struct draft *draft)
{
    bool has_group = draft->record.job.options && draft->options.group.size;
    return (has_group || draft->last_error.size ? JOB_CHANGE_BYTES_MAX : 0) +
           draft->last_error.size;
}

void draft_store_last_error(struct state *state, const struct draft *draft, job_handle job)
{
    if (draft->last_error.size)
        change_job(state, job, &draft->record.status, LAST_ERROR_SET, draft->last_error);
}
