#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct row *const rows =
    ROWS({"deliver and ack, prefetch 1,024", "/s",
          .goals = {NO_SLOWER_THAN_REDIS, {SYNCING_PEERS, .times = 5}}});

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct load_plan plan = work_timed_plan(server);
    plan.queue = "backlog";
    return work_deliver(server, plan, figures);
}

void group_deliver(struct bench *bench)
{
    trial_run(bench, &(struct trial){PEERS_TABLE, rows, CONTENDERS(&delayqd_server, EVERY_PEER),
                                     START_STOCKED, .measure = measure});
}
