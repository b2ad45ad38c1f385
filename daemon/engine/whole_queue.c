/* The commands that change a queue as a whole. */

#include "daemon/engine/changes.h"
#include "daemon/engine/commands.h"
#include "daemon/engine/describe.h"
#include "daemon/engine/limits.h"
#include "daemon/engine/outlet.h"
#include "daemon/engine/upkeep.h"

static struct settings settings_of(struct engine *engine, struct text name)
{
    const struct queue *queue = store_find_queue(&engine->store, name);
    return queue ? queue->settings : (struct settings){0};
}

/* False if the handler is to return `*step`. The new settings' texts may not outlive this. */
static bool change_settings(struct session *session, struct text name,
                            const struct settings *settings, enum step *step)
{
    struct engine *engine = session->engine;
    struct settings old = settings_of(engine, name);
    if (settings_equal(&old, settings))
        return true;
    struct refusal refusal;
    if (!store_find_queue(&engine->store, name) &&
        !limits_allow(engine, name, TEXT(""), &refusal)) {
        *step = answer_refusal(session, &refusal);
        return false;
    }
    struct queue *queue = store_find_queue(&engine->store, name);
    struct record record = {.type = RECORD_QUEUE,
                            .queue = name,
                            .of_queue = {&old, queue ? sweep_stored_plan(queue) : NULL}};
    size_t old_size = record_bytes_max(&record);
    record.of_queue.settings = settings;
    size_t size = record_bytes_max(&record);
    if (!find_room(session, size, size > old_size ? USE_GROWTH : USE_STATUS, step))
        return false;
    change_queue(engine, &record);

    queue = store_need_queue(&engine->store, name);
    hold_until_durable(engine, queue, LONG_AGO);
    upkeep_reroute(engine, queue->main);
    if (old.rate.count != settings->rate.count || old.rate.per_us != settings->rate.per_us)
        queue_rate_changed(engine, queue);
    if (old.expires_us != settings->expires_us && queue->tally.jobs[STATE_READY])
        sweep_start(engine, queue, SWEEP_REWATCH, STATE_BIT(STATE_READY), TEXT(""), NULL);
    return true;
}

static void take_number(const struct request *request, enum option_name option, int64_t *setting)
{
    if (request_has(request, option))
        *setting = request_number(request, option, 0);
}

enum step run_queue(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    struct settings settings = settings_of(engine, request->queue);
    take_number(request, OPTION_ATTEMPTS, &settings.attempts);
    take_number(request, OPTION_BACKOFF, &settings.backoff_us);
    take_number(request, OPTION_MAX_BACKOFF, &settings.max_backoff_us);
    take_number(request, OPTION_EXPIRES, &settings.expires_us);
    take_number(request, OPTION_RETAIN, &settings.retain_us);
    take_number(request, OPTION_RESTART_GRACE, &settings.restart_grace_us);
    if (request_has(request, OPTION_RATE))
        settings.rate = request->cleared >> OPTION_RATE & 1 ? (struct rate){0}
                                                            : request->options[OPTION_RATE].rate;

    /* So that storing it later does not make the record grow. */
    if (settings.rate.count && !settings.rate_opens_at)
        settings.rate_opens_at = 1;

    char origin[ORIGIN_BYTES_MAX];
    struct route route;
    struct refusal refusal;
    if (!route_of(session, request, origin, &route, &refusal))
        return answer_refusal(session, &refusal);
    /* Either one takes the other's place, but clearing one leaves the other. */
    if (route.destination.size ||
        request_has(request, settings.route.url.size ? OPTION_URL : OPTION_ENDPOINT))
        settings.route = route;

    enum step step = STEP_DONE;
    if (!change_settings(session, request->queue, &settings, &step))
        return step;
    settings = settings_of(engine, request->queue);
    return answer_json(session, describe_settings(session, &settings, VIEW_GET));
}

enum step run_pause(struct session *session, const struct request *request)
{
    struct settings settings = settings_of(session->engine, request->queue);
    settings.paused = request->verb == VERB_PAUSE;
    enum step step = STEP_DONE;
    return change_settings(session, request->queue, &settings, &step)
               ? answer(session, TEXT("OK\r\n"))
               : step;
}

static enum step run_sweep(struct session *session, const struct request *request,
                           enum sweep_kind kind, uint32_t states)
{
    if (session->is_sweeping) {
        session->is_sweeping = false;
        return answer_count(session, session->watcher.count);
    }
    struct queue *queue = store_find_queue(&session->engine->store, request->queue);
    if (!queue || !queue_is_in_use(queue))
        return answer_count(session, 0);
    enum step step = STEP_DONE;
    if (!find_room(session, JOB_CHANGE_BYTES_MAX, USE_STATUS, &step))
        return step;
    session->is_sweeping = true;
    sweep_start(session->engine, queue, kind, states, request_text(request, OPTION_PREFIX),
                &session->watcher);
    return wait_on_queue(session, queue);
}

enum step run_purge(struct session *session, const struct request *request)
{
    return run_sweep(session, request, SWEEP_PURGE,
                     request_has(request, OPTION_STATE)
                         ? STATE_BIT(request_number(request, OPTION_STATE, 0))
                         : STATES_PENDING);
}

enum step run_revive(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    if (!request->id.size)
        return run_sweep(session, request, SWEEP_REVIVE, STATE_BIT(STATE_DEAD));
    job_handle job = find_job(engine, session_item(session)->digest);
    if (!job || engine_job(engine, job)->state != STATE_DEAD ||
        !text_starts_with(request->id, request_text(request, OPTION_PREFIX)))
        return answer_count(session, 0);
    enum step step = STEP_DONE;
    if (!find_room(session, JOB_CHANGE_BYTES_MAX, USE_STATUS, &step))
        return step;
    revive_job(engine, job, steady_now(engine));
    return answer_count(session, 1);
}
