/* The commands that change a queue's settings. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/describe.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/delivery/throttle.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/sweep.h"

static struct settings settings_of(struct state *state, struct text name)
{
    const struct queue *queue = store_find_queue(&state->store, name);
    return queue ? queue->settings : (struct settings){0};
}

/* False if the handler is to return `*step`. The new settings' texts may not outlive this. */
static bool change_settings(struct client *client, struct text name,
                            const struct settings *settings, enum step *step)
{
    struct state *state = client->state;
    struct settings old = settings_of(state, name);
    if (fields_equal(setting_fields, &old, settings))
        return true;
    struct error err;
    struct queue *queue = store_find_queue(&state->store, name);
    bool regroups = settings_limit_groups(&old) != settings_limit_groups(settings);
    if (queue ? regroups && !settings_limit_groups(&old) && !limits_allow_groups(state, queue, &err)
              : !limits_allow(state, name, TEXT(""), &err)) {
        *step = answer_error(client, &err);
        return false;
    }
    struct record record = {.type = RECORD_QUEUE,
                            .queue = name,
                            .of_queue = {&old, queue ? sweep_stored_plan(queue) : NULL}};
    size_t old_size = record_bytes_max(&record);
    record.of_queue.settings = settings;
    size_t size = record_bytes_max(&record);
    if (!find_room(client, size, size > old_size ? USE_GROWTH : USE_STATUS, step))
        return false;
    change_queue(state, &record);

    queue = store_need_queue(&state->store, name);
    hold_until_durable(state, queue, LONG_AGO);
    lane_reroute(state, queue->main);
    if (old.rate.count != settings->rate.count || old.rate.per_us != settings->rate.per_us)
        queue_rate_changed(state, queue);
    regroups &= queue->label_count != 0;
    bool refiles = old.expires_us != settings->expires_us ||
                   (old.group_concurrency != settings->group_concurrency && queue->group_count);
    if (regroups || (refiles && queue->tally.jobs[STATE_READY]))
        sweep_start(state, queue,
                    (struct sweep_plan){regroups ? SWEEP_REGROUP : SWEEP_REFILE,
                                        .states = STATE_BIT(STATE_READY) | STATE_BIT(STATE_LEASED)},
                    NULL);
    return true;
}

enum step run_queue(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    char origin[ORIGIN_BYTES_MAX];
    struct route route;
    struct error err;
    if (!resolve_route(client, request, origin, &route, &err))
        return answer_error(client, &err);

    struct settings settings = settings_of(state, request->queue);
    route = route_after(request, ROUTE_OF(&settings), route);
    fields_take(setting_fields, &settings, request);
    settings.url = route.url;
    settings.destination = route.destination;
    /* So that storing it later does not make the record grow. */
    if (settings.rate.count && !settings.rate_opens_at)
        settings.rate_opens_at = 1;

    enum step step = STEP_DONE;
    if (!change_settings(client, request->queue, &settings, &step))
        return step;
    settings = settings_of(state, request->queue);
    struct buffer document = {0};
    describe_settings(state, request, &settings, VIEW_GET, &document);
    return answer_buffer(client, (struct result){0}, &document);
}

enum step run_pause(struct client *client, const struct request *request)
{
    struct settings settings = settings_of(client->state, request->queue);
    settings.paused = request->verb == VERB_PAUSE;
    enum step step = STEP_DONE;
    return change_settings(client, request->queue, &settings, &step) ? answer_ok(client) : step;
}
