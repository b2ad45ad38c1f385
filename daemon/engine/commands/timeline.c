/* TIMELINE: waiting jobs counted by when they fall due, without looking at them one by one. */

#include "daemon/engine/commands/handlers.h"

enum { STEPS_PER_COUNT = 8, STEPS_PER_QUEUE = 2 };

struct counting {
    struct timeline timeline;
    int64_t from[CLOCK_COUNT];
    size_t name_size;
    char name[QUEUE_NAME_BYTES_MAX]; /* of the last queue that was counted */
};

static void count_order(struct state *state, struct timeline *timeline, struct order *order,
                        int64_t from)
{
    struct jobs *jobs = &state->store.jobs;
    int64_t bucket_us = timeline->bucket_ms * US_PER_MS;
    size_t counted = order_count_until(order, jobs, from);
    /* From each job to the end of its bucket, so that empty buckets cost nothing. */
    job_handle next = 0;
    for (int64_t end = from; order_after(order, jobs, (struct key){end, UINT64_MAX}, &next, 1);) {
        int64_t bucket = (state_job(state, next)->time - from - 1) / bucket_us;
        if (bucket >= timeline->bucket_count)
            return;
        end = from + (bucket + 1) * bucket_us;
        size_t total = order_count_until(order, jobs, end);
        timeline->counts[bucket] += (int64_t)(total - counted);
        counted = total;
        budget_spend(&state->budget, STEPS_PER_COUNT);
    }
}

static void count_queue(struct state *state, struct counting *counting, struct queue *queue)
{
    for (enum clock_kind clock = 0; clock < CLOCK_COUNT; clock++) {
        struct order *orders[ORDERS_BY_TIME];
        walk_orders_by_time(queue, clock, orders);
        for (int at = 0; at < ORDERS_BY_TIME; at++)
            count_order(state, &counting->timeline, orders[at], counting->from[clock]);
    }
}

static struct counting *begin_counting(struct client *client, const struct request *request)
{
    int64_t count = request_number(request, OPTION_BUCKETS, BUCKETS_DEFAULT);
    int64_t span_ms = request_number(request, OPTION_SPAN, SPAN_US_DEFAULT) / US_PER_MS;
    struct counting *counting = begin_progress(client, sizeof *counting, NULL);
    memcpy(counting->from, client->state->now, sizeof counting->from);
    counting->timeline.from_ms = counting->from[WALL_CLOCK] / US_PER_MS;
    counting->timeline.bucket_ms = (span_ms + count - 1) / count;
    counting->timeline.bucket_count = count;
    return counting;
}

enum step run_timeline(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    struct counting *counting =
        client->progress ? client->progress : begin_counting(client, request);
    struct queue *queue =
        request->queue.size ? store_find_queue(&state->store, request->queue) : NULL;
    if (queue)
        count_queue(state, counting, queue);
    for (struct name *name;
         !request->queue.size &&
         (name = names_next(&state->store.queues, TEXT(""),
                            (struct text){counting->name, counting->name_size}));) {
        count_queue(state, counting, OWNER(name, struct queue, name));
        text_put(counting->name, name->text);
        counting->name_size = name->text.size;
        budget_spend(&state->budget, STEPS_PER_QUEUE);
        if (!budget_is_left(&state->budget))
            return STEP_AGAIN;
    }
    return answer(client, (struct result){.data = BYTES_OF(counting->timeline)});
}
