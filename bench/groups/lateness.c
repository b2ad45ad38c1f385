#include "bench/groups/groups.h"
#include "bench/harness/stalls.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/servers.h"

static const struct row *const exact_rows = ROWS(
    {"lateness p99, 10,000 due a second", "us",
     .goals = {NO_SLOWER_THAN_REDIS, {LAZY_PEERS, .times = 4}}},
    {"lateness p50", .unit = "us"}, {"lateness p99.9", "us", .goals = {{ALL_PEERS, .times = 4}}},
    {"lateness, worst", .unit = "us"}, {"the machine's worst stall meanwhile", .unit = "us"});

static const struct row *const polled_rows =
    ROWS({"lateness p99, peers polled each ms", "us", .goals = {{LAZY_PEERS, .times = 4}}},
         {"lateness p50, polled", .unit = "us"}, {"lateness p99.9, polled", .unit = "us"},
         {"lateness, worst, polled", .unit = "us"});

static const struct row *const slow_rows =
    ROWS({"lateness p99, with syncs of 2 ms", "us",
          .goals = {{"delayqd", .times = 1 / 1.5, .column = "slow disk"}}},
         {"lateness p50, with syncs of 2 ms", .unit = "us"},
         {"lateness p99.9, with syncs of 2 ms", .unit = "us"},
         {"lateness, worst, with syncs of 2 ms", .unit = "us"});

struct manner {
    struct plots *plots;
    bool polled, watches_stalls;
};

static bool measure(struct server *server, const void *detail, double *figures)
{
    const struct manner *manner = detail;
    struct load_plan plan = work_plan(server);
    /* In the queue where the others are pending. */
    plan.first = plan.count;
    bool polled = manner->polled && !server->contender->subject;
    if (polled)
        plan.poll_us = US_PER_MS;
    g_autofree char *name = g_strconcat(server->contender->name, polled ? ", polled" : "", NULL);
    struct load_lateness lateness;
    struct stall_watch stalls;
    if (manner->watches_stalls)
        stall_watch_start(&stalls);
    bool good = work_lateness_at(server, plan, WORK_DUE_PER_SECOND, &lateness,
                                 manner->plots ? plots_lateness(manner->plots, name) : NULL);
    if (manner->watches_stalls)
        figures[4] = (double)stall_watch_finish(&stalls);
    if (!good)
        return false;
    figures[0] = (double)lateness.p99_us;
    figures[1] = (double)lateness.p50_us;
    figures[2] = (double)lateness.p999_us;
    figures[3] = (double)lateness.max_us;
    return true;
}

void group_lateness(struct bench *bench)
{
    trial_run(bench,
              &(struct trial){PEERS_TABLE, exact_rows,
                              CONTENDERS(&delayqd_server, &floor_server, EVERY_PEER), START_STOCKED,
                              .measure = measure,
                              .detail = &(struct manner){bench->plots, .watches_stalls = true}});
    trial_run(bench, &(struct trial){PEERS_TABLE, polled_rows,
                                     CONTENDERS(&delayqd_server, &redis_lazy, &valkey_lazy),
                                     START_STOCKED, .once = true, .measure = measure,
                                     .detail = &(struct manner){bench->plots, .polled = true}});
    static struct contender slow;
    slow = delayqd_server;
    slow.name = "slow disk";
    slow.command = delayqd_command_on_slow_disk;
    trial_run(bench, &(struct trial){"Where each sync takes 2 ms", slow_rows,
                                     CONTENDERS(&delayqd_server, &slow), .measure = measure,
                                     .detail = &(struct manner){0}});
}
