/* The timed jobs are put in among a flood of others, and fall due in another order. Each fills a
 * page, so that none warms the next. They leave the page cache before the first is due: `cold`
 * drops them, and `overflow` crowds them out. */

#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

#include <unistd.h>

/* Durations are in multiples of --seconds. */
enum {
    PUT_TIMES = 4,
    LEAD_TIMES = 8,
    LEAD_MARGIN_US = US_PER_S,
    PATIENCE_US = 60 * US_PER_S,
    POLL_US = 10 * US_PER_MS,
    PAGE_BYTES = 4096,
    FLOOD_PAYLOAD_BYTES = 1024,
    FLOOD_TIMES_JOBS = 2,
    OVERFLOW_PAYLOAD_BYTES = 64 * 1024,
    OVERFLOW_DEPTH = 4,
    OVERFLOW_BYTES_PER_US_MIN = 300
};

#define COLD_ROWS(cold)                                                                            \
    ROWS({"lateness p99, " cold ", 10,000 due a second", "us", .goals = {{.bound = US_PER_MS}}},   \
         {"lateness p50, " cold, .unit = "us"}, {"lateness p99.9, " cold, .unit = "us"},           \
         {"worst lateness, " cold, .unit = "us"},                                                  \
         {"read from the disk for each job, " cold, .unit = "B"})

static const struct row *const dropped_rows = COLD_ROWS("dropped from the cache");
static const struct row *const overflow_rows = COLD_ROWS("in a journal larger than RAM");

struct cooling {
    uint64_t disk_bytes;
    bool (*run)(struct server *server, const struct cooling *cooling,
                const struct load_plan *timed);
};

struct timed {
    struct load_target target;
    struct load_plan plan;
    struct load_probe probe;
};

static void *run(void *argument)
{
    struct timed *timed = argument;
    return load_probe_run(&timed->target, &timed->plan, &timed->probe) ? timed : NULL;
}

static bool flood_and_evict(struct server *server, G_GNUC_UNUSED const struct cooling *cooling,
                            const struct load_plan *timed)
{
    int64_t end_us = load_steady_us() + timed->delay_us;
    struct load_plan flood = work_plan(server);
    flood.payload_bytes = FLOOD_PAYLOAD_BYTES;
    flood.count *= FLOOD_TIMES_JOBS;
    flood.limit_us = work_duration_us(server, PUT_TIMES);
    if (!work_send(server, LOAD_PUT, &flood, NULL))
        return false;
    g_autoptr(talk_t) talk = talk_open(&server->target);
    for (uint64_t held = 0; held < server->jobs + timed->count && load_steady_us() < end_us;)
        if (!talk || !server_rest(server, POLL_US) || !server->contender->count(talk, &held))
            return false;
    evict_folder(server->folder);
    return true;
}

static bool overflow(struct server *server, const struct cooling *cooling,
                     G_GNUC_UNUSED const struct load_plan *timed)
{
    struct load_plan flood = work_plan(server);
    flood.payload_bytes = OVERFLOW_PAYLOAD_BYTES;
    flood.depth = OVERFLOW_DEPTH;
    flood.count = cooling->disk_bytes / OVERFLOW_PAYLOAD_BYTES;
    return work_send(server, LOAD_PUT, &flood, NULL);
}

static bool measure(struct server *server, const void *detail, double *figures)
{
    const struct cooling *cooling = detail;
    if (!server_has_room(server, cooling->disk_bytes))
        return false;
    int64_t lead_us = work_duration_us(server, LEAD_TIMES) + LEAD_MARGIN_US +
                      (int64_t)(cooling->disk_bytes / OVERFLOW_BYTES_PER_US_MIN);
    int64_t count = work_duration_us(server, PUT_TIMES) * WORK_DUE_PER_SECOND / US_PER_S;
    struct timed timed = {
        server->target, work_probe_plan(work_plan(server), lead_us, count),
        .probe = {.per_second = WORK_DUE_PER_SECOND, .round_us = WORK_PUT_ROUND_US}};
    timed.target.patience_us = lead_us + PATIENCE_US;
    timed.plan.queue = "cold";
    timed.plan.payload_bytes = PAGE_BYTES;
    timed.plan.spread_us = work_duration_us(server, 1);
    int64_t read_bytes = process_disk_read_bytes(server->pid);
    int64_t first_due_us = load_steady_us() + lead_us;
    GThread *thread = g_thread_new("timed", run, &timed);
    bool good = cooling->run(server, cooling, &timed.plan) &&
                (load_steady_us() < first_due_us ||
                 load_fail(&server->target, "jobs fell due before they were out of the cache"));
    struct load_lateness lateness = {0};
    if (!g_thread_join(thread) || !load_probe_lateness(&timed.probe, 0, INT64_MAX, &lateness))
        good = load_fail(&server->target, "the timed jobs: %s", timed.target.error);
    load_probe_deinit(&timed.probe);
    read_bytes = process_disk_read_bytes(server->pid) - read_bytes;

    figures[0] = (double)lateness.p99_us;
    figures[1] = (double)lateness.p50_us;
    figures[2] = (double)lateness.p999_us;
    figures[3] = (double)lateness.max_us;
    figures[4] = (double)read_bytes / (double)count;
    return good &&
           (read_bytes >= count * PAGE_BYTES / 2 ||
            load_fail(&server->target, "most payloads were not read from a disk, so not cold"));
}

static void run_trial(struct bench *bench, const struct row *rows, struct cooling cooling)
{
    trial_run(bench, &(struct trial){"Cold 4 KB payloads", rows, CONTENDERS(&delayqd_server),
                                     .once = true, .measure = measure, .detail = &cooling});
}

void group_cold(struct bench *bench)
{
    run_trial(bench, dropped_rows, (struct cooling){.run = flood_and_evict});
}

void group_overflow(struct bench *bench)
{
    double ram_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    uint64_t bytes = (uint64_t)(ram_bytes * bench->options.times_ram);
    run_trial(bench, overflow_rows, (struct cooling){bytes, overflow});
}
