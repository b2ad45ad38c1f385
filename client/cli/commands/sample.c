#include "client/cli/commands/sample.h"

#include "client/lib/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

const char *const rate_names[] = {"put_per_s",     "delivered_per_s", "acked_per_s",
                                  "retried_per_s", "cancelled_per_s", NULL};

void sample_deinit(struct sample *sample)
{
    json_decref(sample->totals);
    json_decref(sample->queues);
    json_decref(sample->trends);
    sample->totals = sample->queues = sample->trends = NULL;
}

static json_t *json_of(const struct delayq_reply *reply)
{
    json_t *json = reply->json ? json_loads(reply->json, 0, NULL) : NULL;
    return json ? json : json_object();
}

static void add_rates(json_t *now, const json_t *before, int64_t elapsed_us)
{
    for (const char *const *rate = rate_names; *rate; rate++) {
        char counter[32];
        snprintf(counter, sizeof counter, "%.*s", (int)strcspn(*rate, "_"), *rate);
        int64_t growth = json_integer_value(json_object_get(now, counter)) -
                         json_integer_value(json_object_get(before, counter));
        bool known = before && growth >= 0 && elapsed_us > 0;
        json_object_set_new(now, *rate,
                            known ? json_integer((growth * US_PER_S + elapsed_us / 2) / elapsed_us)
                                  : json_null());
    }
}

static const char *name_of(const json_t *queue)
{
    return json_text(json_object_get(queue, "name")).data;
}

static void record(struct sample *sample, const struct sample *before,
                   const struct delayq_command *commands, const struct delayq_reply *replies,
                   size_t count)
{
    int64_t elapsed_us = sample->taken_us - before->taken_us;
    sample->totals = json_of(&replies[0]);
    add_rates(sample->totals, before->totals, elapsed_us);

    json_t *earlier = json_object(), *queue;
    size_t index;
    json_array_foreach (before->queues, index, queue)
        json_object_set(earlier, name_of(queue), queue);
    sample->queues = json_array();
    for (size_t i = 1; i < count; i++) {
        queue = json_pack("{ss}", "name", commands[i].queue);
        json_object_update_new(queue, json_of(&replies[i]));
        add_rates(queue, json_object_get(earlier, commands[i].queue), elapsed_us);
        json_array_append_new(sample->queues, queue);
    }
    json_decref(earlier);
}

static void take_stats(struct sample *sample, const struct sample *before, struct delayq *client,
                       const json_t *queues, size_t most)
{
    /* For the server, and then for each queue. */
    size_t count = MIN(json_array_size(queues), most) + 1;
    struct delayq_command *commands = allocate(count * sizeof *commands);
    for (size_t i = 0; i < count; i++)
        commands[i] = (struct delayq_command){
            .verb = "STATS", .queue = i ? name_of(json_array_get(queues, i - 1)) : NULL};
    struct delayq_reply *replies = allocate(count * sizeof *replies);
    if (delayq_batch(client, commands, count, replies) == DELAYQ_OK)
        record(sample, before, commands, replies, count);
    size_t index;
    json_t *queue;
    json_array_foreach (sample->queues, index, queue)
        json_object_set(queue, "status", json_object_get(json_array_get(queues, index), "status"));
    for (size_t i = 0; i < count && sample->reply.status == DELAYQ_OK; i++)
        sample->reply = replies[i];
    free(replies);
    free(commands);
}

bool sample_take(struct sample *sample, struct delayq *client, const char *prefix, size_t most)
{
    struct sample before = *sample;
    *sample = (struct sample){.taken_us = monotonic_us()};
    char limit[32], filter[LINE_BYTES_MAX];
    snprintf(limit, sizeof limit, "limit=%zu", MIN(MAX(most, 1), PAGE_SIZE_MAX));
    snprintf(filter, sizeof filter, "prefix=%s", prefix ? prefix : "");
    filter[strcspn(filter, "*")] = '\0';
    const char *options[] = {limit, "sort=trouble", filter[strlen("prefix=")] ? filter : NULL,
                             NULL};
    struct delayq_command command = {.verb = "QUEUES", .options = options};
    if (delayq_call(client, &command, &sample->reply) == DELAYQ_OK) {
        json_t *page = json_of(&sample->reply);
        take_stats(sample, &before, client, json_object_get(page, "queues"), most);
        json_decref(page);
    }
    command = (struct delayq_command){.verb = "TRENDS"};
    if (sample->reply.status == DELAYQ_OK &&
        delayq_call(client, &command, &sample->reply) == DELAYQ_OK)
        sample->trends = json_of(&sample->reply);
    sample_deinit(&before);
    return sample->reply.status == DELAYQ_OK;
}
