#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct row *const rows =
    ROWS({"restart after kill -9, to first reply", "ms",
          .goals = {NO_SLOWER_THAN_REDIS, {ALL_PEERS, .times = 5}}});

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    server_kill(server);
    if (!server_start(server))
        return false;
    *figures = (double)server->start_took_us / US_PER_MS;
    return true;
}

void group_restart(struct bench *bench)
{
    trial_run(bench,
              &(struct trial){PEERS_TABLE, rows, CONTENDERS(&delayqd_server, ONE_MODE_OF_EACH_PEER),
                              START_TO_RESTART, .measure = measure});
}
