#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct row *const rows =
    ROWS({"replace, 8 x 256", "/s", .goals = {NO_SLOWER_THAN_REDIS, {SYNCING_PEERS, .times = 8}}});

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct load_plan plan = work_timed_plan(server);
    plan.shuffle = plan.count;
    /* Each run moves its jobs to other times, as a real replacement would. */
    plan.spread_us += g_random_int_range(1, INT32_MAX);
    return work_send(server, LOAD_REPLACE, &plan, figures);
}

void group_replace(struct bench *bench)
{
    trial_run(bench, &(struct trial){PEERS_TABLE, rows, CONTENDERS(&delayqd_server, EVERY_PEER),
                                     START_STOCKED, .measure = measure});
}
