#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct row *const rows =
    ROWS({"lateness p99, 10,000 due a second", "us",
          .goals = {NO_SLOWER_THAN_REDIS, {LAZY_PEERS, .times = 4}}},
         {"lateness p50", .unit = "us"}, {"lateness p99.9", .unit = "us"},
         {"lateness, worst", .unit = "us"});

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct load_plan plan = work_plan(server);
    /* In the queue where the others are pending. */
    plan.first = plan.count;
    struct load_lateness lateness;
    if (!work_lateness(server, plan, &lateness))
        return false;
    figures[0] = (double)lateness.p99_us;
    figures[1] = (double)lateness.p50_us;
    figures[2] = (double)lateness.p999_us;
    figures[3] = (double)lateness.max_us;
    return true;
}

void group_lateness(struct bench *bench)
{
    trial_run(bench, &(struct trial){PEERS_TABLE, rows, CONTENDERS(&delayqd_server, EVERY_PEER),
                                     START_STOCKED, .measure = measure});
}
