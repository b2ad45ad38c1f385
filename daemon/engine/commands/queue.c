/* The commands that change a queue as a whole. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/describe.h"
#include "daemon/engine/commands/handlers.h"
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
    if (!store_find_queue(&state->store, name) && !limits_allow(state, name, TEXT(""), &err)) {
        *step = answer_error(client, &err);
        return false;
    }
    struct queue *queue = store_find_queue(&state->store, name);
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
    if (old.expires_us != settings->expires_us && queue->tally.jobs[STATE_READY])
        sweep_start(state, queue, SWEEP_REFILE, STATE_BIT(STATE_READY), TEXT(""), NULL);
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
    /* Either of url and endpoint takes the other's place, but clearing one leaves the other. */
    if (!route.destination.size &&
        !request_has(request, settings.url.size ? OPTION_URL : OPTION_ENDPOINT))
        route = ROUTE_OF(&settings);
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

static void unwatch(void *watcher)
{
    sweep_unwatch(watcher);
}

static enum step run_sweep(struct client *client, const struct request *request,
                           enum sweep_kind kind, uint32_t states)
{
    const struct sweep_watcher *watcher = client->progress;
    if (watcher)
        return answer(client, (struct result){.number = watcher->count});
    struct queue *queue = store_find_queue(&client->state->store, request->queue);
    if (!queue || !queue_is_in_use(queue))
        return answer_ok(client);
    enum step step = STEP_DONE;
    if (!find_room(client, JOB_CHANGE_BYTES_MAX, USE_STATUS, &step))
        return step;
    client->has_taken_effect = true;
    sweep_start(client->state, queue, kind, states, request_text(request, OPTION_PREFIX),
                begin_progress(client, sizeof *watcher, unwatch));
    OBSERVE(client->state, sweep_started, client->consumer.session, request->queue);
    return wait_on_sweep(client, queue);
}

enum step run_purge(struct client *client, const struct request *request)
{
    return run_sweep(client, request, SWEEP_PURGE,
                     request_has(request, OPTION_STATE)
                         ? STATE_BIT(request_number(request, OPTION_STATE, 0))
                         : STATES_PENDING);
}

enum step run_revive(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    if (!request->id.size)
        return run_sweep(client, request, SWEEP_REVIVE, STATE_BIT(STATE_DEAD));
    job_handle job = find_job(state, client->command->digest);
    if (!job || state_job(state, job)->state != STATE_DEAD ||
        !text_starts_with(request->id, request_text(request, OPTION_PREFIX)))
        return answer_ok(client);
    enum step step = STEP_DONE;
    if (!find_room(client, JOB_CHANGE_BYTES_MAX, USE_STATUS, &step))
        return step;
    revive_job(state, job, steady_now(state));
    return answer(client, (struct result){.number = 1});
}
