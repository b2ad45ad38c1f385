/* Where a peer lacks a feature, it does the plain work in its place, which costs it less. */

#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

enum { KIB = 1024, MIB = 1024 * 1024 };

/* What is 0 is as in work_plan. */
struct variant {
    const struct row *put, *deliver; /* either may be NULL */
    size_t id_bytes, payload_bytes;
    bool empty, unnamed, absolute;
    const char *repeat;
    size_t depth, subscribers, prefetch;
    double jobs_per_second; /* of --seconds: the most that are put at a time */
};

#define ROW(name) ROWS({name, "/s", .goals = {NOT_BEHIND}})
#define BOTH(name) ROW("PUT, " name), ROW("deliver, " name)

static const struct variant variants[] = {
    {BOTH("generated ids"), .unnamed = true},
    {BOTH("255-byte ids"), .id_bytes = JOB_ID_BYTES_MAX},
    {BOTH("empty payloads"), .empty = true},
    {BOTH("4 KB payloads"), .payload_bytes = (size_t)4 * KIB, .jobs_per_second = 100000},
    {BOTH("1 MiB payloads"), .payload_bytes = MIB, .depth = 2, .prefetch = 16,
     .jobs_per_second = 400},
    {ROW("PUT, absolute times"), .absolute = true},
    {BOTH("repeats by `every=`"), .repeat = "every=1h"},
    {ROW("PUT, repeats by `cron=` in a time zone"), .repeat = "cron=\"0 9 1 * *\" tz=Europe/Paris"},
    {.deliver = ROW("deliver, prefetch 1"), .prefetch = 1, .jobs_per_second = 4000},
    {.deliver = ROW("deliver, 1,000 subscribers, prefetch 16"),
     .subscribers = 1000,
     .prefetch = 16},
};

static struct load_plan plan_for(const struct server *server, const struct variant *variant)
{
    struct load_plan plan = work_timed_plan(server);
    plan.id_bytes = variant->id_bytes ?: plan.id_bytes;
    plan.payload_bytes = variant->empty ? 0 : variant->payload_bytes ?: plan.payload_bytes;
    plan.unnamed = variant->unnamed;
    plan.absolute = variant->absolute;
    plan.options = variant->repeat;
    plan.depth = variant->depth ?: plan.depth;
    if (variant->jobs_per_second > 0)
        plan.count =
            MIN(plan.count, (uint64_t)(variant->jobs_per_second * server->options->seconds) + 1);
    return plan;
}

static bool measure_put(struct server *server, const void *variant, double *figures)
{
    struct load_plan plan = plan_for(server, variant);
    return work_send(server, LOAD_PUT, &plan, figures);
}

static bool measure_deliver(struct server *server, const void *detail, double *figures)
{
    const struct variant *variant = detail;
    struct load_plan plan = plan_for(server, variant);
    plan.spread_us = 0;
    plan.delay_us = 0;
    if (!work_send(server, LOAD_PUT, &plan, NULL))
        return false;
    if (variant->repeat && server->contender->subject)
        server->jobs += plan.count; /* each comes back for its next firing */
    plan.connections = variant->subscribers ?: 1;
    plan.depth = variant->prefetch;
    return variant->prefetch ? work_drain_as_planned(server, &plan, figures)
                             : work_drain(server, plan, figures);
}

void group_width(struct bench *bench)
{
    struct trial trial = {"Other inputs", .once = true,
                          .contenders = CONTENDERS(&delayqd_server, EACH_SYNCING_PEER)};
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++) {
        trial.detail = &variants[i];
        trial.rows = variants[i].put;
        trial.measure = measure_put;
        if (trial.rows)
            trial_run(bench, &trial);
        trial.rows = variants[i].deliver;
        trial.measure = measure_deliver;
        if (trial.rows)
            trial_run(bench, &trial);
    }
}
