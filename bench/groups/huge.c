/* Ids follow from the jobs' numbers, so the client holds none of them. */

#include "bench/groups/groups.h"
#include "bench/harness/growth.h"
#include "bench/servers/servers.h"

#include <sys/statvfs.h>

enum { TIMES_LARGE = 10, RECORD_BYTES_MAX = 64, SPARE_DISK_BYTES = 1000000000 };

enum { JOBS, FILL, RAM, RESTART, RATES, LATENESS = RATES + RATE_COUNT, WORST, ROW_COUNT };

static const struct row rows[ROW_COUNT + 1] = {
    [JOBS] = {"pending", .unit = "jobs"},
    [FILL] = {"PUT, over the last nine tenths", .unit = "/s"},
    [RAM] = {"RAM in all", "MB", .goals = {{.bound = 7500}}},
    [RESTART] = {"restart after kill -9, when full", .unit = "ms"},
    [RATES + RATE_REPLACE] = {"replace, when full", .unit = "/s"},
    [RATES + RATE_CANCEL] = {"CANCEL, when full", .unit = "/s"},
    [RATES + RATE_PUT] = {"PUT, when full", .unit = "/s"},
    [RATES + RATE_DELIVER] = {"deliver and ack, when full", .unit = "/s"},
    [LATENESS] = {"lateness p99, when full", "us", .goals = {{.bound = US_PER_MS}}},
    [WORST] = {"worst lateness, when full", .unit = "us"},
};

static bool has_room(struct server *server, const struct load_plan *plan, uint64_t jobs)
{
    struct statvfs disk = {0};
    statvfs(server->folder, &disk);
    double free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
    double needed_bytes =
        (double)(jobs * (RECORD_BYTES_MAX + plan->id_bytes + plan->payload_bytes) +
                 SPARE_DISK_BYTES);
    return free_bytes >= needed_bytes ||
           load_fail(
               &server->target,
               "it needs %.1f GB of disk, and %s has %.1f GB free; change --scratch or --large",
               needed_bytes / 1e9, server->options->scratch, free_bytes / 1e9);
}

static bool measure(struct server *server, const void *bench, double *figures)
{
    uint64_t jobs = (uint64_t)server->options->large * TIMES_LARGE;
    struct growth growth = growth_start(server, NULL);
    if (!has_room(server, &growth.plan, jobs) || !growth_step(&growth, jobs / TIMES_LARGE))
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
