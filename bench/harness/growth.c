#include "bench/harness/growth.h"

enum { NEAREST_S = 10, SPREAD_DAYS = 365, SAMPLE_SHARE = 10 };

struct growth growth_start(struct server *server, struct plots *plots)
{
    struct growth growth = {server, plots, work_plan(server),
                            .empty_bytes = process_resident_bytes(server->pid)};
    growth.plan.count = 0;
    growth.plan.delay_us = NEAREST_S * US_PER_S;
    growth.plan.spread_us = SPREAD_DAYS * 24 * US_PER_HOUR;
    return growth;
}

static void plot(const struct growth *growth, enum cost_kind cost, double value)
{
    if (growth->plots)
        plots_cost(growth->plots, cost, growth->server->contender->name, growth->plan.count, value);
}

bool growth_step(struct growth *growth, uint64_t jobs)
{
    struct server *server = growth->server;
    if (!work_grow(server, &growth->plan, jobs, &growth->put_per_second))
        return false;
    /* By its answer to one more connection, it has seen those of the load close. */
    uint64_t held;
    g_autoptr(talk_t) talk = talk_open(&server->target);
    if (!talk || !server->contender->count(talk, &held))
        return false;
    growth->resident_bytes = (double)process_resident_bytes(server->pid);
    growth->bytes_per_job = (growth->resident_bytes - (double)growth->empty_bytes) / (double)jobs;
    plot(growth, COST_PUT_US, US_PER_S / growth->put_per_second);
    plot(growth, COST_RAM_BYTES, growth->resident_bytes);
    return (growth->empty_bytes && growth->resident_bytes > 0) ||
           load_fail(&server->target, "its memory could not be measured");
}

bool growth_restart(struct growth *growth, double *took_ms)
{
    if (!server_restart(growth->server, took_ms))
        return false;
    growth->plan.crashed = true;
    plot(growth, COST_RESTART_MS, *took_ms);
    return true;
}

bool growth_climb(struct growth *growth, uint64_t jobs, bool restarts)
{
    double took_ms;
    for (uint64_t share = 100; share > 1; share /= 10)
        if (jobs / share > growth->plan.count &&
            (!growth_step(growth, jobs / share) || (restarts && !growth_restart(growth, &took_ms))))
            return false;
    return growth_step(growth, jobs);
}

bool growth_rates(struct growth *growth, int run, double rates[static RATE_COUNT])
{
    struct server *server = growth->server;
    struct load_plan sample = growth->plan, backlog = work_plan(server);
    sample.count = backlog.count = backlog.count / SAMPLE_SHARE + 1;
    sample.shuffle = growth->plan.count;
    sample.first = (uint64_t)run * sample.count;
    sample.spread_us += run + 1; /* other times, as a real replacement has */
    backlog.queue = "backlog";
    return work_send(server, LOAD_REPLACE, &sample, &rates[RATE_REPLACE]) &&
           work_send(server, LOAD_CANCEL, &sample, &rates[RATE_CANCEL]) &&
           work_send(server, LOAD_PUT, &sample, &rates[RATE_PUT]) &&
           work_deliver(server, backlog, &rates[RATE_DELIVER]) && server_check_count(server);
}
