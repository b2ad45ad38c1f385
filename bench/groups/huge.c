/* Ids follow from the jobs' numbers, so the client holds none of them. */

#include "bench/groups/groups.h"
#include "bench/harness/growth.h"
#include "bench/servers/servers.h"

enum { TIMES_LARGE = 10, RECORD_BYTES_MAX = 64 };

enum { JOBS, FILL, RAM, RESTART, RATES, LATENESS = RATES + RATE_COUNT, WORST, ROW_COUNT };

static const struct row rows[ROW_COUNT + 1] = {
    [JOBS] = {"pending", .unit = "jobs"},
    [FILL] = {"PUT, over the last nine tenths", .unit = "/s"},
    [RAM] = {"RAM in all", "MB", .goals = {{.bound = 7500}}},
    [RESTART] = {"restart after kill -9, when full", "ms", .goals = {{.bound = 10000}}},
    [RATES + RATE_REPLACE] = {"replace, when full", .unit = "/s"},
    [RATES + RATE_CANCEL] = {"CANCEL, when full", .unit = "/s"},
    [RATES + RATE_PUT] = {"PUT, when full", .unit = "/s"},
    [RATES + RATE_DELIVER] = {"deliver and ack, when full", .unit = "/s"},
    [LATENESS] = {"lateness p99, when full", "us", .goals = {{.bound = US_PER_MS}}},
    [WORST] = {"worst lateness, when full", .unit = "us"},
};

static bool measure(struct server *server, const void *bench, double *figures)
{
    uint64_t jobs = (uint64_t)server->options->large * TIMES_LARGE;
    struct growth growth = growth_start(server, NULL);
    size_t record_bytes = RECORD_BYTES_MAX + growth.plan.id_bytes + growth.plan.payload_bytes;
    if (!server_has_room(server, jobs * record_bytes) || !growth_step(&growth, jobs / TIMES_LARGE))
        return false;
    growth.plots = ((const struct bench *)bench)->plots;
    struct load_plan timely = work_plan(server);
    timely.queue = "timely";
    struct load_lateness lateness;
    if (!growth_step(&growth, jobs) || !work_lateness(server, timely, &lateness) ||
        !growth_rates(&growth, 0, &figures[RATES]) || !growth_restart(&growth, &figures[RESTART]))
        return false;
    figures[JOBS] = (double)jobs;
    figures[FILL] = growth.put_per_second;
    figures[RAM] = growth.resident_bytes / 1e6;
    figures[LATENESS] = (double)lateness.p99_us;
    figures[WORST] = (double)lateness.max_us;
    return true;
}

void group_huge(struct bench *bench)
{
    trial_run(bench, &(struct trial){"Ten times `--large`", rows, CONTENDERS(&delayqd_server),
                                     .once = true, .measure = measure, .detail = bench});
}
