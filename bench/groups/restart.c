#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct row *const rows =
    ROWS({"restart after kill -9, to first reply", "ms",
          .goals = {NO_SLOWER_THAN_REDIS, {ALL_PEERS, .times = 5}}});

static bool measure(struct server *server, const void *bench, double *figures)
{
    if (!server_restart(server, figures))
        return false;
    if (!server->contender->subject)
        plots_cost(((const struct bench *)bench)->plots, COST_RESTART_MS, server->contender->name,
                   server->jobs, *figures);
    return true;
}

void group_restart(struct bench *bench)
{
    trial_run(bench,
              &(struct trial){PEERS_TABLE, rows, CONTENDERS(&delayqd_server, ONE_MODE_OF_EACH_PEER),
                              START_TO_RESTART, .measure = measure, .detail = bench});
}
