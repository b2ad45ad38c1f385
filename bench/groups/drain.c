#include "bench/groups/groups.h"
#include "bench/harness/growth.h"
#include "bench/servers/servers.h"

enum { SETTLE_TIMES = 4 };

static const struct row *const rows =
    ROWS({"RAM with a backlog of half `--large`", .unit = "MB"},
         {"RAM soon after it has drained", .unit = "MB"},
         {"share of the backlog's RAM that is kept", "%", .goals = {{.bound = 10}}});

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct growth growth = growth_start(server, NULL);
    growth.plan.delay_us = growth.plan.spread_us = 0;
    if (!growth_step(&growth, (uint64_t)server->options->large / 2) ||
        !work_drain(server, growth.plan, NULL) ||
        !server_rest(server, work_duration_us(server, SETTLE_TIMES)))
        return false;
    double empty = (double)growth.empty_bytes, after = (double)process_resident_bytes(server->pid);
    figures[0] = growth.resident_bytes / 1e6;
    figures[1] = after / 1e6;
    figures[2] = 100 * MAX(after - empty, 0) / (growth.resident_bytes - empty);
    return true;
}

void group_drain(struct bench *bench)
{
    trial_run(bench, &(struct trial){"After a drain", rows, CONTENDERS(&delayqd_server),
                                     .once = true, .measure = measure});
}
