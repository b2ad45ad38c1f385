#include "bench/harness/work.h"

#include "bench/harness/loopback.h"

#include <math.h>

enum {
    CONNECTIONS = 8,
    DEPTH = 256,
    PREFETCH = 1024,
    FRAME_BYTES = 40, /* about what delayqd sends around an id and a payload */
    GATHER_TRIES_MAX = 4,
    GATHER_MARGIN_US = 100 * US_PER_MS
};

struct load_plan work_plan(const struct server *server)
{
    const struct bench_options *options = server->options;
    return (struct load_plan){
        .queue = "pending",
        .id_bytes = (size_t)options->id_bytes,
        .payload_bytes = (size_t)options->payload_bytes,
        .delay_us = 2 * US_PER_HOUR,
        .spread_us = 24 * US_PER_HOUR,
        .count = (uint64_t)options->jobs,
        .connections = CONNECTIONS,
        .depth = DEPTH,
        .poll_us = options->poll_us,
    };
}

int64_t work_duration_us(const struct server *server, double times)
{
    return (int64_t)(server->options->seconds * times * US_PER_S);
}

struct load_plan work_timed_plan(const struct server *server)
{
    struct load_plan plan = work_plan(server);
    plan.limit_us = work_duration_us(server, 1);
    return plan;
}

static void take_rate(struct load_rate rate, double *per_second)
{
    if (per_second)
        *per_second = (double)rate.count * US_PER_S / (double)rate.elapsed_us;
}

bool work_send(struct server *server, enum load_action action, struct load_plan *plan,
               double *per_second)
{
    struct load_rate rate;
    if (!load_send(&server->target, action, plan, &rate))
        return false;
    plan->count = rate.count;
    server->jobs += action == LOAD_PUT ? rate.count : 0;
    server->jobs -= action == LOAD_CANCEL ? rate.count : 0;
    take_rate(rate, per_second);
    return true;
}

bool work_grow(struct server *server, struct load_plan *plan, uint64_t jobs, double *per_second)
{
    struct load_plan more = *plan;
    more.first = plan->count;
    more.count = jobs - plan->count;
    plan->count = jobs;
    return work_send(server, LOAD_PUT, &more, per_second);
}

bool work_drain_as_planned(struct server *server, const struct load_plan *plan, double *per_second)
{
    struct load_rate rate;
    if (!load_drain(&server->target, plan, &rate))
        return false;
    server->jobs -= rate.count;
    take_rate(rate, per_second);
    return true;
}

bool work_drain(struct server *server, struct load_plan plan, double *per_second)
{
    plan.connections = 1;
    plan.depth = PREFETCH;
    return work_drain_as_planned(server, &plan, per_second);
}

/* The instant must be chosen before it is known how long the putting takes. */
bool work_gather(struct server *server, struct load_plan *burst, double put_per_second,
                 int64_t spare_us)
{
    burst->spread_us = 0;
    int64_t allowed_us = (int64_t)((double)burst->count * US_PER_S / put_per_second);
    for (int tries = 0; tries < GATHER_TRIES_MAX; tries++) {
        allowed_us = 2 * allowed_us + GATHER_MARGIN_US;
        burst->due_us = load_wall_us() + allowed_us + spare_us;
        if (!work_send(server, LOAD_PUT, burst, NULL))
            return false;
        if (burst->due_us - load_wall_us() > spare_us)
            return true;
        if (!work_drain(server, *burst, NULL))
            return false;
    }
    return load_fail(&server->target, "the jobs fell due before all were put");
}

bool work_deliver(struct server *server, struct load_plan plan, double *per_second)
{
    plan.delay_us = plan.spread_us = 0;
    return work_send(server, LOAD_PUT, &plan, NULL) && work_drain(server, plan, per_second);
}

struct load_plan work_probe_plan(struct load_plan plan, int64_t lead_us, int64_t count)
{
    plan.delay_us = lead_us;
    plan.spread_us = 0;
    plan.count = (uint64_t)count;
    plan.connections = 1;
    plan.depth = PREFETCH;
    return plan;
}

bool work_lateness_at(struct server *server, struct load_plan plan, int64_t per_second,
                      struct load_lateness *lateness, GArray *samples)
{
    /* beanstalkd takes a delay only in whole seconds. */
    int64_t seconds = (int64_t)ceil(server->options->seconds);
    plan = work_probe_plan(plan, seconds * US_PER_S, seconds * per_second);
    struct load_probe probe = {.per_second = per_second, .round_us = WORK_PUT_ROUND_US};
    bool good = (!server->contender->is_floor
                     ? load_probe_run(&server->target, &plan, &probe)
                     : loopback_probe(&server->target, plan.count,
                                      plan.id_bytes + plan.payload_bytes + FRAME_BYTES, &probe)) &&
                load_probe_lateness(&probe, 0, INT64_MAX, lateness);
    if (good && samples)
        g_array_append_vals(samples, probe.late_us, (guint)probe.count);
    load_probe_deinit(&probe);
    return good;
}

bool work_lateness(struct server *server, struct load_plan plan, struct load_lateness *lateness)
{
    return work_lateness_at(server, plan, WORK_DUE_PER_SECOND, lateness, NULL);
}

static bool start_for_filling(struct server *server)
{
    const struct contender *contender = server->contender;
    server->contender = contender->filler ? contender->filler : contender;
    bool started = server_start(server);
    server->contender = contender;
    return started;
}

static void *fill(void *server)
{
    struct load_plan plan = work_plan(server);
    return work_send(server, LOAD_PUT, &plan, NULL) ? server : NULL;
}

/* Servers start on this thread, because a child dies with the thread that made it. */
void work_stock(const GPtrArray *servers)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (guint i = 0; i < servers->len; i++)
        if (start_for_filling(servers->pdata[i]))
            g_ptr_array_add(threads, g_thread_new("fill", fill, servers->pdata[i]));
    for (guint i = 0; i < threads->len; i++) {
        struct server *server = g_thread_join(threads->pdata[i]);
        if (server && server->contender->filler) {
            server_kill(server);
            server_start(server);
        }
    }
}
