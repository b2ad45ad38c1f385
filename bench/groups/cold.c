/* The timed jobs are put in among a flood of others, and fall due in another order. Each fills a
 * page, so that none warms the next. The journal leaves the page cache before the first is due. */

#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

/* Durations are in multiples of --seconds. */
enum {
    PUT_TIMES = 4,
    LEAD_TIMES = 8,
    LEAD_MARGIN_US = US_PER_S,
    POLL_US = 10 * US_PER_MS,
    PAGE_BYTES = 4096,
    FLOOD_PAYLOAD_BYTES = 1024,
    FLOOD_TIMES_JOBS = 2
};

static const struct row *const rows =
    ROWS({"lateness p99, cold 4 KB payloads, 10,000 due a second", "us",
          .goals = {{.bound = US_PER_MS}}},
         {"lateness p50, cold", .unit = "us"}, {"lateness p99.9, cold", .unit = "us"},
         {"worst lateness, cold", .unit = "us"}, {"read from the disk for each job", .unit = "B"});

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

static bool flood_and_evict(struct server *server, const struct load_plan *timed)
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
    return load_steady_us() < end_us ||
           load_fail(&server->target, "jobs fell due before the journal was out of the cache");
}

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    int64_t lead_us = work_duration_us(server, LEAD_TIMES) + LEAD_MARGIN_US;
    int64_t count = work_duration_us(server, PUT_TIMES) * WORK_DUE_PER_SECOND / US_PER_S;
    struct timed timed = {server->target, work_probe_plan(work_plan(server), lead_us, count),
                          .probe.per_second = WORK_DUE_PER_SECOND};
    timed.plan.queue = "cold";
    timed.plan.payload_bytes = PAGE_BYTES;
    timed.plan.spread_us = work_duration_us(server, 1);
    int64_t read_bytes = process_disk_read_bytes(server->pid);
    GThread *thread = g_thread_new("timed", run, &timed);
    bool good = flood_and_evict(server, &timed.plan);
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

void group_cold(struct bench *bench)
{
    trial_run(bench, &(struct trial){"Cold payloads", rows, CONTENDERS(&delayqd_server),
                                     .once = true, .measure = measure});
}
