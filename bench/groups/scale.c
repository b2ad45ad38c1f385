/* One daemon is filled once: to --jobs, where its costs are taken, and on to --large. */

#include "bench/groups/groups.h"
#include "bench/harness/bystander.h"
#include "bench/harness/growth.h"
#include "bench/harness/stalls.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/servers.h"

#define COSTS_TABLE "With `--jobs` pending, and with `--large`"
#define KEEPS_UP(share) .goals = {{"jobs", .times = (share), .column = "large"}}

/* Durations are in multiples of --seconds. By default the burst of queues is put beyond the 4.2 s
 * that the wheel's lowest level spans. */
enum { IDLE_TIMES = 4, CASCADE_TIMES = 9, BURST_QUEUES = 100000, LEAD_US_MIN = 20 * US_PER_MS };

static const struct row rate_rows[RATE_COUNT] = {
    [RATE_REPLACE] = {"replace at scale", "/s", KEEPS_UP(0.8)},
    [RATE_CANCEL] = {"CANCEL at scale", "/s", KEEPS_UP(0.8)},
    [RATE_PUT] = {"PUT at scale", "/s", KEEPS_UP(0.8)},
    [RATE_DELIVER] = {"deliver and ack at scale", "/s", KEEPS_UP(0.7)},
};
static const struct row ram_row = {"RAM per job at scale", "B", KEEPS_UP(1)};
static const struct row restart_row = {"restart, for each million jobs", "ms",
                                       .goals = {{.bound = 100, .column = "large"}}};

static bool take_costs(const struct bench *bench, struct growth *growth, const char *column)
{
    double restart_ms, rates[RATE_COUNT];
    report_figure(bench->report, COSTS_TABLE, &ram_row, column, growth->bytes_per_job);
    for (int run = 0; run < bench->options.runs; run++) {
        if (!growth_restart(growth, &restart_ms))
            return false;
        report_figure(bench->report, COSTS_TABLE, &restart_row, column,
                      restart_ms * 1e6 / (double)growth->plan.count);
    }
    for (int run = 0; run < bench->options.runs; run++) {
        if (!growth_rates(growth, run, rates))
            return false;
        for (size_t i = 0; i < RATE_COUNT; i++)
            report_figure(bench->report, COSTS_TABLE, &rate_rows[i], column, rates[i]);
    }
    return true;
}

struct scene {
    struct growth growth;
    struct load_plan burst;
    double freed_mb;
};

static int64_t lead_us(const struct server *server)
{
    return MAX(work_duration_us(server, 0.5), LEAD_US_MIN);
}

static bool rest(struct scene *scene)
{
    struct server *server = scene->growth.server;
    return server_rest(server, work_duration_us(server, IDLE_TIMES));
}

static bool grow(struct scene *scene)
{
    return growth_step(&scene->growth, (uint64_t)scene->growth.server->options->large);
}

static bool gather(struct scene *scene, uint64_t jobs, uint64_t queues, int64_t spare_us)
{
    struct server *server = scene->growth.server;
    scene->burst = work_plan(server);
    scene->burst.queue = "burst";
    scene->burst.count = MIN(scene->burst.count, jobs);
    scene->burst.queues = queues;
    return work_gather(server, &scene->burst, scene->growth.put_per_second,
                       spare_us + lead_us(server) + 2 * LEAD_US_MIN);
}

static bool drain_burst(struct scene *scene)
{
    return work_drain(scene->growth.server, scene->burst, NULL);
}

static bool await_burst(struct scene *scene)
{
    struct server *server = scene->growth.server;
    return server_rest(server, scene->burst.due_us + lead_us(server) - load_wall_us());
}

static bool read_journal_bytes(struct server *server, json_int_t *bytes)
{
    g_autoptr(talk_t) talk = talk_open(&server->target);
    g_autoptr(json_t) stats = talk && talk_ask(talk, "OK {*", "STATS") ? delayqd_json(talk) : NULL;
    *bytes = json_integer_value(json_object_get(stats, "journal_bytes"));
    return stats != NULL;
}

/* Cancelling every other job or so leaves each segment with live ones to copy. */
static bool compact(struct scene *scene)
{
    struct server *server = scene->growth.server;
    struct load_plan half = scene->growth.plan;
    half.shuffle = half.count;
    half.count /= 2;
    json_int_t before, after;
    if (!read_journal_bytes(server, &before) || !work_send(server, LOAD_CANCEL, &half, NULL) ||
        !rest(scene) || !read_journal_bytes(server, &after))
        return false;
    scene->freed_mb = (double)(before - after) / 1e6;
    return true;
}

#define TAIL(event, worst_us)                                                                      \
    {"lateness p99 " event, "us", .goals = {{.bound = US_PER_MS}}},                                \
        {"lateness p99.9 " event, .unit = "us"},                                                   \
        {"worst lateness " event, "us", .goals = {{.bound = (worst_us)}}},                         \
    {                                                                                              \
        "the machine's worst stall " event, .unit = "us"                                           \
    }

enum {
    TAIL_ROWS = 4,
    GROWTH = 0,
    CALM = GROWTH + TAIL_ROWS,
    CASCADE = CALM + TAIL_ROWS,
    BURST = CASCADE + TAIL_ROWS,
    COMPACTION = BURST + TAIL_ROWS,
    FREED = COMPACTION + TAIL_ROWS,
    IDLE
};

static const struct row *const rows =
    ROWS(TAIL("while PUTs at full speed grow the index", 0), TAIL("while nothing else happens", 0),
         TAIL("while 100,000 queues cascade from one slot and fall due", 0),
         TAIL("while `--jobs` fall due at once and are acked", 0),
         TAIL("while half are cancelled and compaction runs", 3 * US_PER_MS),
         {"by which the journal shrank", .unit = "MB"},
         {"CPU while idle, each second", "us", .goals = {{.bound = US_PER_MS}}});

static bool watch(struct scene *scene, bool (*event)(struct scene *scene), double *figures)
{
    struct server *server = scene->growth.server;
    struct bystander bystander;
    struct load_lateness lateness = {0};
    bystander_start_ahead(&bystander, server, lead_us(server));
    struct stall_watch stalls;
    stall_watch_start(&stalls);
    bool good = event(scene);
    figures[3] = (double)stall_watch_finish(&stalls);
    good = bystander_finish_in_full(&bystander, &lateness) && good;
    figures[0] = (double)lateness.p99_us;
    figures[1] = (double)lateness.p999_us;
    figures[2] = (double)lateness.max_us;
    return good && server_check_count(server);
}

static bool time_idling(struct scene *scene, double *cpu_us_per_s)
{
    struct server *server = scene->growth.server;
    if (!server_rest(server, work_duration_us(server, 1)))
        return false;
    int64_t began_us = load_steady_us(), used_us = process_cpu_us(server->pid);
    if (!rest(scene))
        return false;
    *cpu_us_per_s = (double)(process_cpu_us(server->pid) - used_us) * US_PER_S /
                    (double)(load_steady_us() - began_us);
    return used_us >= 0 || load_fail(&server->target, "its CPU time could not be read");
}

static bool measure(struct server *server, const void *detail, double *figures)
{
    const struct bench *bench = detail;
    if (bench->options.large <= bench->options.jobs)
        return load_fail(&server->target, "--large must be more than --jobs");
    struct scene scene = {.growth = growth_start(server, bench->plots)};
    bool good =
        growth_climb(&scene.growth, (uint64_t)bench->options.jobs, true) &&
        take_costs(bench, &scene.growth, "jobs") && watch(&scene, grow, &figures[GROWTH]) &&
        take_costs(bench, &scene.growth, "large") && time_idling(&scene, &figures[IDLE]) &&
        watch(&scene, rest, &figures[CALM]) &&
        gather(&scene, BURST_QUEUES, BURST_QUEUES, work_duration_us(server, CASCADE_TIMES)) &&
        watch(&scene, await_burst, &figures[CASCADE]) && drain_burst(&scene) &&
        gather(&scene, UINT64_MAX, 1, 0) &&
        server_rest(server,
                    scene.burst.due_us - lead_us(server) - 2 * LEAD_US_MIN - load_wall_us()) &&
        watch(&scene, drain_burst, &figures[BURST]) && watch(&scene, compact, &figures[COMPACTION]);
    figures[FREED] = scene.freed_mb;
    return good;
}

void group_scale(struct bench *bench)
{
    trial_run(bench,
              &(struct trial){"With `--large` pending, and 5,000 due a second in another queue",
                              rows, CONTENDERS(&delayqd_server), .once = true, .measure = measure,
                              .detail = bench});
}
