#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct row *const rows =
    ROWS({"CANCEL, 8 x 256", "/s", .goals = {NO_SLOWER_THAN_REDIS, {SYNCING_PEERS, .times = 8}}});

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct load_plan plan = work_timed_plan(server);
    plan.shuffle = plan.count;
    if (!work_send(server, LOAD_CANCEL, &plan, figures) || !server_check_count(server))
        return false;
    plan.limit_us = 0;
    return work_send(server, LOAD_PUT, &plan, NULL);
}

void group_cancel(struct bench *bench)
{
    trial_run(bench, &(struct trial){PEERS_TABLE, rows, CONTENDERS(&delayqd_server, EVERY_PEER),
                                     START_STOCKED, .measure = measure});
}
