/* The JSON API, beside the protocol port and Redis. */

#include "bench/groups/groups.h"
#include "bench/servers/api_dialect.h"
#include "bench/servers/doorway.h"
#include "bench/servers/servers.h"

#include <math.h>

#define TABLE "The JSON API, with 50 connections and with 1,000"

enum { FEW_CONNECTIONS = 50, MANY_CONNECTIONS = 1000, BATCH_CONNECTIONS = 4, BATCH_JOBS = 1000 };
enum {
    TAKERS = 8,
    TAKEN_JOBS = 100,
    BACKLOG_JOBS_MAX = 300000,
    IDLE_TAKERS = 5000,
    DUE_PER_SECOND = 1000
};

static struct doorway json = {.name = "JSON", "--http", "", &api_dialect};
static struct doorway many = {.name = "JSON 1,000", "--http", "", &api_dialect};

struct shape {
    size_t batch_jobs;
    const struct row *rows;
};

static size_t connections_of(const struct server *server, const struct shape *shape)
{
    return shape->batch_jobs > 1                  ? BATCH_CONNECTIONS
           : server->contender == &many.contender ? MANY_CONNECTIONS
                                                  : FEW_CONNECTIONS;
}

static bool measure_puts(struct server *server, const void *shape, double *figures)
{
    struct load_plan plan = work_timed_plan(server);
    plan.connections = connections_of(server, shape);
    plan.depth = ((const struct shape *)shape)->batch_jobs;
    struct load_target target = doorway_target(server);
    struct load_rate rate;
    if (!load_send(&target, LOAD_PUT, &plan, &rate))
        return load_fail(&server->target, "%s", target.error);
    server->jobs += rate.count;
    *figures = (double)rate.count * US_PER_S / (double)rate.elapsed_us;
    return true;
}

static bool measure_takes(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct load_plan plan = work_plan(server);
    plan.count = MIN(plan.count, BACKLOG_JOBS_MAX);
    plan.delay_us = plan.spread_us = 0;
    if (!work_send(server, LOAD_PUT, &plan, NULL))
        return false;
    plan.connections = TAKERS;
    plan.depth = TAKEN_JOBS;
    struct load_target target = doorway_target(server);
    struct load_rate rate;
    if (!load_drain(&target, &plan, &rate))
        return load_fail(&server->target, "%s", target.error);
    server->jobs -= rate.count;
    *figures = (double)rate.count * US_PER_S / (double)rate.elapsed_us;
    return true;
}

static bool time_takes(struct server *server, struct load_target *target, double *p99_us)
{
    int64_t lead_us = work_duration_us(server, 4);
    struct load_plan plan =
        work_probe_plan(work_plan(server), lead_us, lead_us * DUE_PER_SECOND / US_PER_S + 1);
    plan.connections = TAKERS;
    plan.depth = 1;
    struct load_probe probe = {.per_second = DUE_PER_SECOND};
    struct load_lateness lateness = {0};
    bool good = load_probe_run(target, &plan, &probe) &&
                load_probe_lateness(&probe, 0, INT64_MAX, &lateness);
    load_probe_deinit(&probe);
    *p99_us = (double)lateness.p99_us;
    return good;
}

static bool measure_waiting(struct server *server, G_GNUC_UNUSED const void *detail,
                            double *figures)
{
    struct load_target target = doorway_target(server);
    struct load_plan plan = {.queue = "idle", .depth = 1};
    size_t count = MIN(IDLE_TAKERS, (size_t)server->options->jobs);
    struct load_consumer *idle = g_new0(struct load_consumer, count);
    struct load_driver driver;
    bool good = load_driver_init(&driver, &target);
    for (size_t i = 0; good && i < count; i++) {
        idle[i].plan = &plan;
        good = load_driver_connect(&driver, &idle[i].link);
        api_dialect.subscribe(&idle[i]);
    }
    g_autoptr(talk_t) talk = good && load_driver_turn(&driver) ? talk_open(&server->target) : NULL;
    g_autofree char *all_wait = g_strdup_printf("*\"subscribers\":%zu,*", count);
    while ((good = talk && talk_ask(talk, "OK *", "STATS") && load_driver_turn(&driver)) &&
           !g_pattern_match_simple(all_wait, talk->line))
        ;
    int64_t duration_us = work_duration_us(server, 4), cpu_us = process_cpu_us(server->pid);
    good = good && server_rest(server, duration_us);
    figures[1] = (double)(process_cpu_us(server->pid) - cpu_us) * US_PER_S / (double)duration_us;
    good = good && time_takes(server, &target, &figures[0]);
    load_driver_deinit(&driver);
    g_free(idle);
    return good || load_fail(&server->target, "%s", target.error);
}

static char *wrk_script(const struct server *server, size_t batch_jobs)
{
    return g_strdup_printf(
        "local job = '{\"when\":\"2h\",\"payload\":\"' .. ('x'):rep(%d) .. '\"}'\n"
        "wrk.method = 'POST'\n"
        "wrk.body = %zu == 1 and job or '[' .. (job .. ','):rep(%zu) .. job .. ']'\n"
        "function done(run, latency)\n"
        "  local failed = 0\n"
        "  for _, count in pairs(run.errors) do failed = failed + count end\n"
        "  print('figures', failed, run.requests, run.duration, latency:percentile(99))\n"
        "end\n",
        (int)server->options->payload_bytes, batch_jobs, batch_jobs - 1);
}

static bool measure_by_wrk(struct server *server, const void *detail, double *figures)
{
    const struct shape *shape = detail;
    g_autofree char *path = g_build_filename(server->folder, "post.lua", NULL);
    g_autofree char *script = wrk_script(server, shape->batch_jobs);
    if (!g_file_set_contents(path, script, -1, NULL))
        return load_fail(&server->target, "cannot write %s", path);
    struct load_target target = doorway_target(server);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, wrk_client.program, "--threads=1", "--script", path, NULL);
    words_printf(words, "--connections=%zu", connections_of(server, shape));
    words_printf(words, "--duration=%.0fs", ceil(server->options->seconds));
    words_printf(words, "http://%s:%s/v1/queues/pending/jobs", target.host, target.port);
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    g_autofree char *output = server_run_beside(server, (const char *const *)arguments);
    char *at = output ? strstr(output, "figures\t0\t") : NULL;
    if (!at)
        return load_fail(&server->target, "not all of wrk's requests succeeded");
    double jobs = g_ascii_strtod(at + strlen("figures\t0\t"), &at) * (double)shape->batch_jobs;
    figures[0] = jobs * US_PER_S / g_ascii_strtod(at, &at);
    if (shape->rows[1].name)
        figures[1] = g_ascii_strtod(at, NULL) / US_PER_MS;

    /* wrk does not count the requests that its end cut off. */
    g_autoptr(talk_t) talk = talk_open(&server->target);
    return talk && talk_ask(talk, "OK", "PING") && server_rest(server, US_PER_S / 10) &&
           server->contender->count(talk, &server->jobs) &&
           ((double)server->jobs >= jobs || load_fail(&server->target, "jobs are missing"));
}

#define AS_FAST_WITH_MANY                                                                          \
    {                                                                                              \
        "JSON", .times = 1, .column = "JSON 1,000"                                                 \
    }
#define BATCH_GOAL                                                                                 \
    {                                                                                              \
        .bound = 500000, .column = "JSON"                                                          \
    }

static const struct shape singles = {1,
                                     ROWS({"JSON, one job a request", "/s",
                                           .goals = {{"delayqd", .times = 0.8, .column = "JSON"},
                                                     {"redis-sync", .times = 1, .column = "JSON"},
                                                     AS_FAST_WITH_MANY}})};
static const struct shape batches = {
    BATCH_JOBS, ROWS({"JSON, 4 batches of 1,000 in flight", "/s", .goals = {BATCH_GOAL}})};
static const struct shape singles_by_wrk = {
    1, ROWS({"wrk, one job a request", "/s", .goals = {AS_FAST_WITH_MANY}},
            {"wrk, p99 of a request", "ms", .goals = {{.bound = 30, .column = "JSON 1,000"}}})};
static const struct shape batches_by_wrk = {
    BATCH_JOBS, ROWS({"wrk, 4 batches of 1,000 in flight", "/s", .goals = {BATCH_GOAL}})};

static const struct row *const take_rows =
    ROWS({"JSON, TAKE and ACK, 8 x 100", "/s", .goals = {{.bound = 300000, .column = "JSON"}}});
static const struct row *const waiting_rows =
    ROWS({"JSON, p99 lateness of a waiting TAKE", "us",
          .goals = {{.bound = US_PER_MS, .column = "JSON"}}},
         {"JSON, CPU each second while 5,000 wait", "us",
          .goals = {{.bound = US_PER_MS, .column = "JSON"}}});

void group_api(struct bench *bench)
{
    const struct contender *few = doorway_contender(&json), *crowd = doorway_contender(&many);
    const struct trial trials[] = {
        {TABLE, singles.rows, CONTENDERS(&delayqd_server, few, crowd, &redis_sync),
         .measure = measure_puts, .detail = &singles},
        {TABLE, batches.rows, CONTENDERS(&delayqd_server, few), .measure = measure_puts,
         .detail = &batches},
        {TABLE, take_rows, CONTENDERS(&delayqd_server, few), .measure = measure_takes},
        {TABLE, waiting_rows, CONTENDERS(few), .once = true, .measure = measure_waiting},
        {TABLE, singles_by_wrk.rows, CONTENDERS(few, crowd), .once = true,
         .measure = measure_by_wrk, .detail = &singles_by_wrk},
        {TABLE, batches_by_wrk.rows, CONTENDERS(few), .once = true, .measure = measure_by_wrk,
         .detail = &batches_by_wrk},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(trials); i++)
        trial_run(bench, &trials[i]);
}
