/* What all commands share, and those that change a queue as a whole. */

#include "tests/sim/fakes/kernel.h"
#include "tests/sim/model/model.h"

void model_expect(const struct outcome *outcome, const char *format, ...)
{
    char expected[512];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(expected, sizeof expected, format, arguments);
    va_end(arguments);
    insist(!outcome->reply || strcmp(outcome->reply, expected) == 0,
           "the reply is \"%s\", and should be \"%s\"", outcome->reply, expected);
}

/* The clock was rounded down when the command was read, and a due time is rounded up. */
struct instant model_when(const struct model_client *client, const struct request *request)
{
    int64_t us = request->when.us;
    return request->when.kind == WHEN_DELAY
               ? (struct instant){client->read_at + (us ? us + 1 : 0), STEADY_CLOCK}
               : (struct instant){us, WALL_CLOCK};
}

struct model_route model_route_of(const struct request *request)
{
    const char *url = model_intern(request_text(request, OPTION_URL));
    return (struct model_route){
        url, model_intern(url ? (struct text){url, (size_t)(strrchr(url, '/') - url)}
                              : request_text(request, OPTION_ENDPOINT))};
}

static void take(const struct request *request, enum option_name option, int64_t *setting)
{
    if (request_has(request, option))
        *setting = request_number(request, option, 0);
}

static void set_up_queue(struct model_client *client, const struct request *request,
                         const struct outcome *outcome)
{
    (void)client;
    struct model_queue *queue = model_queue(request->queue);
    struct model_settings *settings = &queue->settings;
    if (outcome->was_stored)
        model_touch_settings(queue);
    take(request, OPTION_ATTEMPTS, &settings->attempts);
    if (request_has(request, OPTION_BACKOFF))
        settings->backoff_us = durations_at(request_text(request, OPTION_BACKOFF), 0);
    take(request, OPTION_MAX_BACKOFF, &settings->max_backoff_us);
    take(request, OPTION_EXPIRES, &settings->expires_us);
    take(request, OPTION_RETAIN, &settings->retain_us);
    take(request, OPTION_RESTART_GRACE, &settings->grace_us);
    take(request, OPTION_CONCURRENCY, &settings->concurrency);
    take(request, OPTION_PRIORITY, &settings->priority);
    if (request_has(request, OPTION_ON_DEAD))
        settings->on_dead = model_intern(request_text(request, OPTION_ON_DEAD));
    if (settings->group_concurrency != 1)
        settings->strict_since = ++model.puts;
    take(request, OPTION_GROUP_CONCURRENCY, &settings->group_concurrency);
    if (request_has(request, OPTION_GROUP_RATE)) {
        bool is_cleared = request->cleared >> OPTION_GROUP_RATE & 1;
        settings->group_rate =
            is_cleared ? (struct rate){0} : request->options[OPTION_GROUP_RATE].rate;
        queue->rate_set_at = model.now[STEADY_CLOCK];
        memset(queue->group_delivered_at, 0, sizeof queue->group_delivered_at);
    }
    if (request_has(request, OPTION_RATE)) {
        bool is_cleared = request->cleared >> OPTION_RATE & 1;
        settings->rate = is_cleared ? (struct rate){0} : request->options[OPTION_RATE].rate;
        queue->rate_set_at = model.now[STEADY_CLOCK];
        queue->delivered_at = 0;
    }
    struct model_route route = model_route_of(request);
    if (route.destination ||
        request_has(request, settings->route.url ? OPTION_URL : OPTION_ENDPOINT))
        settings->route = route;

    if (request->verb != VERB_QUEUE) {
        settings->paused = request->verb == VERB_PAUSE;
        model_expect(outcome, "OK");
    } else if (outcome->reply) {
        model_check_settings(settings, outcome->reply);
    }
}

void model_sweep(struct model_queue *queue, const struct sweep_plan *plan)
{
    struct model_client *client = queue->sweeper;
    if (!client)
        return;
    queue->sweeper = NULL;
    client->swept = MAX(client->swept, 0);
    queue->reordered_in = model.run;
    EACH (struct model_job, job, queue->jobs) {
        if (!job->exists || (plan->group.size && job->group != model_intern(plan->group)) ||
            !text_starts_with(text_of(job->id), plan->prefix) ||
            !(plan->states & STATE_BIT(model_state(job))))
            continue;
        client->swept++;
        if (plan->kind == SWEEP_REVIVE) {
            model_revive(job);
            continue;
        }
        model_touch_job(job);
        if (state_has_ended(job->state)) {
            job->exists = false;
            continue;
        }
        model_note(job, EVENT_PURGED);
        model_end_job(job, STATE_PURGED);
        job->payload_hash = model_hash(TEXT(""));
        job->payload_size = 0;
        job->route = (struct model_route){0};
        job->attempts_max = job->expires_us = job->every_us = 0;
        job->jitter_us = job->until_us = job->firings_max = job->missed = 0;
        job->cron = job->zone = job->error = job->group = job->backoff = NULL;
    }
}

static void sweep(struct model_client *client, const struct request *request,
                  const struct outcome *outcome)
{
    if (request->id.size) {
        struct model_job *job = model_job(model_queue(request->queue), request->id);
        client->swept = job->exists && job->state == STATE_DEAD;
        if (client->swept)
            model_revive(job);
    } else if (client->swept < 0) {
        const char *group = model_intern(request_text(request, OPTION_GROUP));
        EACH (struct model_queue, queue, model.queues)
            EACH (struct model_job, job, queue->jobs)
                insist(queue->name != model_intern(request->queue) || !job->exists ||
                           (group && job->group != group) ||
                           queue->version != client->began_version,
                       "a sweep leaves %s out", job->id);
        client->swept = 0;
    }
    model_expect(outcome, "OK %lld", (long long)client->swept);
}

/* One that waits is answered later. */
static void take_nothing(struct model_client *client, const struct request *request,
                         const struct outcome *outcome)
{
    (void)client;
    EACH (struct model_job, job, model_queue(request->queue)->jobs)
        insist(!job->exists, "TAKE overlooks %s", job->id);
    model_expect(outcome, "OK {\"jobs\":[]}");
}

void model_command_begins(struct model_client *client, const struct request *request)
{
    client->swept = -1;
    client->began_event_count = model.event_count;
    client->began_version =
        request->queue.size && !request->queue_is_prefix ? model_queue(request->queue)->version : 0;
    memcpy(client->began_at, model.now, sizeof model.now);
}

static bool is_too_far_ahead(const struct request *request)
{
    return request->when.us - model.now[WALL_CLOCK] > DURATION_US_MAX;
}

static void check_refusal(const struct request *request, const struct outcome *outcome)
{
    /* Whatever ends, fails or moves a job must work on a full disk. */
    bool takes_disk = request->verb == VERB_PUT || request->verb == VERB_UPDATE ||
                      request->verb == VERB_RESTORE || request->verb == VERB_QUEUE ||
                      request->verb == VERB_PAUSE;
    bool takes_memory =
        request->verb == VERB_GET || request->verb == VERB_TAKE || request->verb == VERB_UPDATE ||
        request->verb == VERB_LIST || request->verb == VERB_DUMP || request->verb == VERB_PUT ||
        request->verb == VERB_RESTORE || request->verb == VERB_SUB ||
        request->verb == VERB_HISTORY || request->verb == VERB_QUEUE || request->verb == VERB_PAUSE;
    if (request_has(request, OPTION_SERIAL) && !model_queue(request->queue)->settings.last_serial)
        takes_disk = takes_memory = true;
    const char *reply = outcome->reply;
    insist(!outcome->was_stored, "\"%s\", yet something is stored", reply);
    if (g_str_has_prefix(reply, "ERR full"))
        insist((takes_disk && world_lacks_disk()) ||
                   (takes_memory && (fake_kernel.memory_failed || world_lacks_memory())),
               "\"%s\", though there is room", reply);
    else if (g_str_has_prefix(reply, "ERR io"))
        insist(fake_kernel.read_failed || (request->verb == VERB_HISTORY && world_lacks_disk()),
               "\"%s\", though no read has failed", reply);
    else
        insist(text_equal(request_text(request, OPTION_ENDPOINT), TEXT("unknown")) ||
                   (strstr(reply, "would end before") &&
                    (request_has(request, OPTION_UNTIL) || request_has(request, OPTION_AMOUNT))) ||
                   text_starts_with(request_text(request, OPTION_URL), TEXT("ftp:")) ||
                   is_too_far_ahead(request),
               "a good command is refused: %s", reply);
}

void model_command(struct model_client *client, const struct request *request,
                   const struct outcome *outcome)
{
    static model_rule *const rules[VERB_COUNT] = {
        [VERB_PUT] = model_put,       [VERB_RESTORE] = model_put,
        [VERB_CANCEL] = model_cancel, [VERB_MOVE] = model_move,
        [VERB_GET] = model_get,       [VERB_LIST] = model_list,
        [VERB_DUMP] = model_list,     [VERB_QUEUES] = model_queues,
        [VERB_STATS] = model_stats,   [VERB_TIMELINE] = model_timeline,
        [VERB_SUB] = model_sub,       [VERB_UNSUB] = model_unsub,
        [VERB_ACK] = model_tags,      [VERB_NACK] = model_tags,
        [VERB_TOUCH] = model_tags,    [VERB_RELEASE] = model_tags,
        [VERB_QUEUE] = set_up_queue,  [VERB_PAUSE] = set_up_queue,
        [VERB_RESUME] = set_up_queue, [VERB_REVIVE] = sweep,
        [VERB_PURGE] = sweep,         [VERB_UPDATE] = model_update,
        [VERB_TAKE] = take_nothing,   [VERB_HISTORY] = model_history,
    };
    bool is_about_queue = request->queue.size && request->verb != VERB_SUB &&
                          request->verb != VERB_UNSUB && request->verb != VERB_TAKE &&
                          !request->queue_is_prefix;
    uint64_t batch = outcome->was_stored ? model.batch : 0;
    if (!model_serial(request, outcome)) {
        batch = model_queue(request->queue)->batch;
    } else if (outcome->reply && g_str_has_prefix(outcome->reply, "ERR ")) {
        check_refusal(request, outcome);
    } else if (outcome->reply || outcome->was_stored || request->verb == VERB_SUB ||
               (command_specs[request->verb].route == ROUTE_TAGS && !is_too_far_ahead(request))) {
        if (request->verb != VERB_CLUSTER)
            rules[request->verb](client, request, outcome);
        if (is_about_queue && request->id.size && outcome->was_stored)
            model_queue(request->queue)->reordered_in = model.run;
        if (is_about_queue && request->verb != VERB_HISTORY)
            batch = model_queue(request->queue)->batch;
    }
    model_reply_decided(client, outcome->reply, batch);
}
