#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

enum { LARGE_PAYLOAD_BYTES = 4096 };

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

static struct contender small;

static const struct row *const payload_rows =
    ROWS({"restart after kill -9, warm", "ms", .goals = {{"100 B", .times = 1 / 1.5}}},
         {"restart after kill -9, cold", "ms", .goals = {{"100 B", .times = 1 / 1.5}}});

static bool measure_payloads(struct server *server, G_GNUC_UNUSED const void *detail,
                             double *figures)
{
    struct load_plan plan = work_plan(server);
    if (server->contender != &small)
        plan.payload_bytes = LARGE_PAYLOAD_BYTES;
    if (!server_has_room(server, plan.count * plan.payload_bytes) ||
        !work_send(server, LOAD_PUT, &plan, NULL) || !server_restart(server, &figures[0]))
        return false;
    server_kill(server);
    sync_folder(server->folder);
    evict_folder(server->folder);
    bool started = server_start(server);
    figures[1] = (double)server->start_took_us / US_PER_MS;
    return started;
}

void group_restart(struct bench *bench)
{
    trial_run(bench,
              &(struct trial){PEERS_TABLE, rows, CONTENDERS(&delayqd_server, ONE_MODE_OF_EACH_PEER),
                              START_TO_RESTART, .measure = measure, .detail = bench});
    small = delayqd_server;
    small.name = "100 B";
    trial_run(bench,
              &(struct trial){"With a million payloads of 4 KB", payload_rows,
                              CONTENDERS(&delayqd_server, &small), .measure = measure_payloads});
}
