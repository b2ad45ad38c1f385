#include "client/cli/commands/sample.h"

#include "client/lib/system.h"

#include <stdio.h>
#include <stdlib.h>

/* Of a server with more, only the first so many by name are ranked. */
enum { QUEUES_MAX = PAGE_SIZE_MAX };

const char *const rate_names[] = {"put_per_s",     "delivered_per_s", "acked_per_s",
                                  "retried_per_s", "cancelled_per_s", NULL};

void sample_deinit(struct sample *sample)
{
    json_decref(sample->totals);
    json_decref(sample->queues);
    sample->totals = sample->queues = NULL;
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

static int busier_first(const void *a, const void *b)
{
    static const char *const measures[] = {"ready", "leased", "waiting", "dead"};
    const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
    for (size_t i = 0; i < sizeof measures / sizeof *measures; i++) {
        int64_t lead = json_member(first, measures[i]) - json_member(second, measures[i]);
        if (lead)
            return lead > 0 ? -1 : 1;
    }
    return strcmp(name_of(first), name_of(second));
}

/* STATS for the server, then for each of the busiest queues. Returns how many there are. */
static size_t plan_commands(const json_t *queues, size_t most, struct delayq_command *commands)
{
    size_t count = json_array_size(queues);
    json_t **ranked = allocate(count * sizeof(json_t *));
    for (size_t i = 0; i < count; i++)
        ranked[i] = json_array_get(queues, i);
    qsort(ranked, count, sizeof(json_t *), busier_first);
    count = count < most ? count : most;
    commands[0].verb = "STATS";
    for (size_t i = 0; i < count; i++)
        commands[i + 1] = (struct delayq_command){.verb = "STATS", .queue = name_of(ranked[i])};
    free(ranked);
    return count + 1;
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
    struct delayq_command *commands = allocate((json_array_size(queues) + 1) * sizeof *commands);
    size_t count = plan_commands(queues, most, commands);
    struct delayq_reply *replies = allocate(count * sizeof *replies);
    if (delayq_batch(client, commands, count, replies) == DELAYQ_OK)
        record(sample, before, commands, replies, count);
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
    snprintf(limit, sizeof limit, "limit=%d", QUEUES_MAX);
    snprintf(filter, sizeof filter, "prefix=%s", prefix ? prefix : "");
    filter[strcspn(filter, "*")] = '\0';
    const char *options[] = {limit, filter[strlen("prefix=")] ? filter : NULL, NULL};
    struct delayq_command command = {.verb = "QUEUES", .options = options};
    if (delayq_call(client, &command, &sample->reply) == DELAYQ_OK) {
        json_t *page = json_of(&sample->reply);
        take_stats(sample, &before, client, json_object_get(page, "queues"), most);
        json_decref(page);
    }
    sample_deinit(&before);
    return sample->reply.status == DELAYQ_OK;
}
