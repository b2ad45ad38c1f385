/* The replies in JSON, held against the model. */

#include "protocol/names.h"
#include "protocol/times.h"
#include "tests/sim/fakes/kernel.h"
#include "tests/sim/model/model.h"

#include <jansson.h>

static json_t *parse(const char *reply)
{
    json_t *json = g_str_has_prefix(reply, "OK ") ? json_loads(reply + 3, 0, NULL) : NULL;
    insist(json, "\"%.200s\" should be OK and JSON", reply);
    return json;
}

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void check_string(const json_t *object, const char *key, const char *expected)
{
    insist(g_strcmp0(string_at(object, key), expected) == 0, "%s should be %s in %.600s", key,
           expected ? expected : "null", json_dumps(object, 0));
}

static int64_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void check_number(const json_t *object, const char *key, int64_t expected)
{
    insist(number_at(object, key) == expected, "%s should be %lld in %.600s", key,
           (long long)expected, json_dumps(object, 0));
}

static void check_instant(const json_t *object, const char *key, bool is_there,
                          struct instant instant)
{
    char text[INSTANT_TEXT_MAX];
    instant_format(text, model_wall(instant));
    check_string(object, key, is_there ? text : NULL);
}

static void check_duration(const json_t *object, const char *key, int64_t us)
{
    char text[DURATION_TEXT_MAX];
    duration_format(text, us);
    check_string(object, key, us ? text : NULL);
}

static void check_route(const json_t *object, struct model_route route)
{
    check_string(object, "url", route.url);
    check_string(object, "endpoint", route.url ? NULL : route.destination);
}

static void check_settings(const json_t *object, const struct model_settings *settings)
{
    char rate[RATE_TEXT_MAX] = "";
    if (settings->rate.count)
        rate_format(rate, settings->rate);
    check_string(object, "rate", *rate ? rate : NULL);
    check_number(object, "attempts", setting_or(settings->attempts, ATTEMPTS_DEFAULT));
    check_duration(object, "backoff", setting_or(settings->backoff_us, BACKOFF_US_DEFAULT));
    if (settings->max_backoff_us)
        check_duration(object, "max-backoff", settings->max_backoff_us);
    check_duration(object, "expires", settings->expires_us);
    check_duration(object, "retain", settings->retain_us);
    check_duration(object, "restart-grace", settings->grace_us);
    check_route(object, settings->route);
    check_number(object, "concurrency", settings->concurrency);
    check_number(object, "group-concurrency", settings->group_concurrency);
    check_number(object, "priority", settings->priority);
    insist(json_is_true(json_object_get(object, "paused")) == settings->paused, "paused is wrong");
}

void model_check_settings(const struct model_settings *settings, const char *reply)
{
    json_auto_t *json = parse(reply);
    check_settings(json, settings);
}

static void check_job(const json_t *object, const struct model_job *job, enum verb verb)
{
    check_string(object, "id", job->id);
    check_string(object, "queue", job->queue->name);
    check_string(object, "state", state_name(model_state(job)));
    check_instant(object, "due", true, job->due);
    check_instant(object, "retry_at", job->is_retrying, job->time);
    check_instant(object, "ended_at", state_has_ended(job->state),
                  (struct instant){job->since, STEADY_CLOCK});
    check_number(object, "attempts", job->attempts + (job->lease != NULL));
    check_number(object, "max_attempts", job->attempts_max);
    check_duration(object, "expires", job->expires_us);
    check_duration(object, "every", job->every_us);
    check_string(object, "cron", job->cron);
    check_route(object, job->route);
    check_string(object, "group", job->group);
    check_string(object, "backoff", job->backoff);
    check_duration(object, "jitter", job->jitter_us);
    check_instant(object, "until", job->until_us, (struct instant){job->until_us, WALL_CLOCK});
    check_number(object, "count", job->firings_max);
    check_number(object, "fired", job->fired);
    const char *error = string_at(object, "last_error");
    bool is_held = error && strstr(error, "paused: ") && model_state(job) == STATE_READY &&
                   g_hash_table_contains(model.failing_destinations, model_destination(job));
    if (!is_held && !(job->error == model_some_error && error))
        check_string(object, "last_error", job->error);
    if (verb == VERB_DUMP && !state_has_ended(job->state))
        model_check_late(job, json_is_true(json_object_get(object, "late")));
    const char *payload = string_at(object, "payload");
    uint64_t hash =
        verb == VERB_GET && job->state == STATE_PURGED ? model_hash(TEXT("")) : job->payload_hash;
    insist(verb == VERB_LIST || (payload && model_hash(text_of(payload)) == hash),
           "%s %s has the wrong payload", job->queue->name, job->id);
}

/* A reply is built over several turns, so it is compared only if nothing has changed meanwhile. */
static bool is_as_it_was(const struct model_queue *queue, uint64_t version,
                         const int64_t at[CLOCK_COUNT])
{
    return queue->version == version && memcmp(at, model.now, sizeof model.now) == 0;
}

void model_get(struct model_client *client, const struct request *request,
               const struct outcome *outcome)
{
    const struct model_job *job = model_job(model_queue(request->queue), request->id);
    if (!is_as_it_was(job->queue, client->began_version, client->began_at))
        return;
    if (!job->exists) {
        model_expect(outcome, "NOT_FOUND");
        return;
    }
    json_auto_t *json = parse(outcome->reply);
    check_job(json, job, VERB_GET);
}

static int compare_jobs(const void *a, const void *b)
{
    return model_is_before(*(void *const *)a, *(void *const *)b) ? -1 : 1;
}

static GPtrArray *listed_jobs(const struct model_queue *queue, const struct request *request)
{
    GPtrArray *jobs = g_ptr_array_new();
    EACH (struct model_job, job, queue->jobs)
        if (job->exists &&
            (!request_has(request, OPTION_GROUP) ||
             job->group == model_intern(request_text(request, OPTION_GROUP))) &&
            (!request_has(request, OPTION_FROM) ||
             model_wall(job->time) >= request_when(request, OPTION_FROM).us) &&
            (!request_has(request, OPTION_TO) ||
             model_wall(job->time) <= request_when(request, OPTION_TO).us) &&
            text_starts_with(text_of(job->id), request_text(request, OPTION_PREFIX)) &&
            model_state(job) == request_number(request, OPTION_STATE, model_state(job)))
            g_ptr_array_add(jobs, job);
    g_ptr_array_sort(jobs, compare_jobs);
    return jobs;
}

void model_list(struct model_client *client, const struct request *request,
                const struct outcome *outcome)
{
    const struct model_queue *queue = model_queue(request->queue);
    json_auto_t *json = parse(outcome->reply);
    const char *cursor = model_intern(request_text(request, OPTION_AFTER));
    bool is_known = cursor ? cursor == client->page.cursor &&
                                 is_as_it_was(queue, client->page.version, client->page.at)
                           : is_as_it_was(queue, client->began_version, client->began_at);
    size_t first = cursor ? client->page.shown : 0;
    client->page.cursor = NULL;
    if (!is_known)
        return;
    if (request->verb == VERB_DUMP)
        check_settings(json_object_get(json, "settings"), &queue->settings);

    g_autoptr(GPtrArray) jobs = listed_jobs(queue, request);
    const json_t *shown = json_object_get(json, "jobs");
    size_t count = json_array_size(shown);
    for (size_t at = 0; at < count; at++) {
        const json_t *entry = json_array_get(shown, at);
        const char *id = string_at(entry, "id");
        insist(model_job(model_queue(request->queue), text_of(id))->exists &&
                   first + at < jobs->len,
               "promise 5: %s %s is listed, and should not be", queue->name, id);
        check_job(entry, jobs->pdata[first + at], request->verb);
    }
    const char *next = string_at(json, "next");
    insist(next || first + count == jobs->len, "promise 4: %s %s is lost", queue->name,
           ((struct model_job *)jobs->pdata[first + count])->id);
    insist((int64_t)count <= request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT) &&
               (!next || (count && first + count < jobs->len)),
           "a page has the wrong length");
    world_totals.audits++;
    client->page.cursor = next ? model_intern(text_of(next)) : NULL;
    client->page.version = queue->version;
    client->page.shown = first + count;
    memcpy(client->page.at, model.now, sizeof model.now);
}

static int64_t count_in(const struct model_queue *queue, uint32_t states)
{
    int64_t count = 0;
    EACH (struct model_job, job, queue->jobs)
        count += job->exists && STATE_BIT(model_state(job)) & states;
    return count;
}

void model_stats(struct model_client *client, const struct request *request,
                 const struct outcome *outcome)
{
    (void)client;
    json_auto_t *json = parse(outcome->reply);
    if (!request->queue.size) {
        check_number(json, "connections", model.clients->len);
        return;
    }
    /* Jobs that have just fallen due may still count as waiting. */
    const struct model_queue *queue = model_queue(request->queue);
    check_number(json, "waiting",
                 count_in(queue, STATE_BIT(STATE_WAITING) | STATE_BIT(STATE_READY)) -
                     number_at(json, "ready"));
    check_number(json, "leased", count_in(queue, STATE_BIT(STATE_LEASED)));
    check_number(json, "dead", count_in(queue, STATE_BIT(STATE_DEAD)));
    check_number(json, "retained", count_in(queue, STATES_ALL & ~STATES_PENDING));
}

void model_queues(struct model_client *client, const struct request *request,
                  const struct outcome *outcome)
{
    (void)client;
    json_auto_t *json = parse(outcome->reply);
    const json_t *queues = json_object_get(json, "queues");
    const char *last = "";
    for (size_t at = 0; at < json_array_size(queues); at++) {
        const char *name = string_at(json_array_get(queues, at), "name");
        insist(strcmp(last, name) < 0 &&
                   text_starts_with(text_of(name), request_text(request, OPTION_PREFIX)),
               "QUEUES shows %s after %s", name, last);
        last = name;
    }
}

void model_timeline(struct model_client *client, const struct request *request,
                    const struct outcome *outcome)
{
    (void)client;
    json_auto_t *json = parse(outcome->reply);
    if (!request->queue.size)
        return;
    const struct model_queue *queue = model_queue(request->queue);
    const json_t *counts = json_object_get(json, "counts");
    int64_t bucket_us = number_at(json, "bucket_ms") * US_PER_MS;
    for (size_t at = 0; at < json_array_size(counts); at++) {
        int64_t count = 0;
        EACH (struct model_job, job, queue->jobs)
            count += job->exists && model_state(job) == STATE_WAITING &&
                     (job->time.us - model.now[job->time.clock] - 1) / bucket_us == (int64_t)at;
        insist(json_integer_value(json_array_get(counts, at)) == count,
               "bucket %zu should count %lld in %s", at, (long long)count, outcome->reply);
    }
}
