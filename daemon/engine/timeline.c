/* TIMELINE: waiting jobs counted by when they fall due, without looking at them one by one. */

#include "daemon/engine/commands.h"
#include "daemon/engine/describe.h"

#include <stdlib.h>

enum { STEPS_PER_COUNT = 8 };

struct timeline {
    int64_t from[CLOCK_COUNT];
    int64_t bucket_us, bucket_count;
    size_t name_size;
    char name[QUEUE_NAME_BYTES_MAX]; /* of the last queue that was counted */
    int64_t counts[];
};

static void count_order(struct engine *engine, struct timeline *timeline, struct order *order,
                        int64_t from)
{
    struct jobs *jobs = &engine->store.jobs;
    size_t counted = order_count_until(order, jobs, from);
    /* From each job to the end of its bucket, so that empty buckets cost nothing. */
    job_handle next = 0;
    for (int64_t end = from; order_after(order, jobs, (struct key){end, UINT64_MAX}, &next, 1);) {
        int64_t bucket = (engine_job(engine, next)->time - from - 1) / timeline->bucket_us;
        if (bucket >= timeline->bucket_count)
            return;
        end = from + (bucket + 1) * timeline->bucket_us;
        size_t total = order_count_until(order, jobs, end);
        timeline->counts[bucket] += (int64_t)(total - counted);
        counted = total;
        engine->steps_left -= STEPS_PER_COUNT;
    }
}

static void count_queue(struct engine *engine, struct timeline *timeline, struct queue *queue)
{
    for (enum clock_kind clock = 0; clock < CLOCK_COUNT; clock++) {
        struct order *orders[ORDERS_BY_TIME];
        walk_orders_by_time(queue, clock, orders);
        for (int at = 0; at < ORDERS_BY_TIME; at++)
            count_order(engine, timeline, orders[at], timeline->from[clock]);
    }
}

static struct timeline *create(struct engine *engine, const struct request *request)
{
    int64_t count = request_number(request, OPTION_BUCKETS, BUCKETS_DEFAULT);
    int64_t span_ms = request_number(request, OPTION_SPAN, SPAN_US_DEFAULT) / US_PER_MS;
    struct timeline *timeline =
        memory_zeroed(&engine->store.memory, sizeof *timeline + (size_t)count * sizeof(int64_t));
    memcpy(timeline->from, engine->now, sizeof timeline->from);
    timeline->bucket_us = (span_ms + count - 1) / count * US_PER_MS;
    timeline->bucket_count = count;
    return timeline;
}

static enum step answer_timeline(struct session *session)
{
    struct timeline *timeline = session->timeline;
    json_t *counts = json_array();
    for (int64_t bucket = 0; bucket < timeline->bucket_count; bucket++)
        json_array_append_new(counts, json_integer(timeline->counts[bucket]));
    answer_json(session,
                json_pack("{s:I,s:I,s:o}", "from_ms",
                          (json_int_t)(timeline->from[WALL_CLOCK] / US_PER_MS), "bucket_ms",
                          (json_int_t)(timeline->bucket_us / US_PER_MS), "counts", counts));
    free(timeline);
    session->timeline = NULL;
    return STEP_DONE;
}

enum step run_timeline(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    if (!session->timeline)
        session->timeline = create(engine, request);
    struct timeline *timeline = session->timeline;
    if (request->queue.size) {
        struct queue *queue = store_find_queue(&engine->store, request->queue);
        if (queue)
            count_queue(engine, timeline, queue);
        return answer_timeline(session);
    }
    do {
        struct name *name = names_next(&engine->store.queues, TEXT(""),
                                       (struct text){timeline->name, timeline->name_size});
        if (!name)
            return answer_timeline(session);
        count_queue(engine, timeline, OWNER(name, struct queue, name));
        text_put(timeline->name, name->text);
        timeline->name_size = name->text.size;
        engine->steps_left -= 2;
    } while (engine->steps_left > 0);
    return STEP_AGAIN;
}
