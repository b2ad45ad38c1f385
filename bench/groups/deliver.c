#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct row *const in_order_rows =
    ROWS({"deliver and ack, due in the order of the PUTs", "/s",
          .goals = {NO_SLOWER_THAN_REDIS, {SYNCING_PEERS, .times = 5}}});

static const struct row *const scattered_rows =
    ROWS({"deliver and ack, due in scattered order", "/s",
          .goals = {{SYNCING_PEERS, .times = 6}, {"delayqd", .times = 0.8, .column = "tmpfs"}}});

static bool measure_in_order(struct server *server, G_GNUC_UNUSED const void *detail,
                             double *figures)
{
    struct load_plan plan = work_timed_plan(server);
    plan.queue = "backlog";
    return work_deliver(server, plan, figures);
}

static bool measure_scattered(struct server *server, G_GNUC_UNUSED const void *detail,
                              double *figures)
{
    struct load_plan plan = work_timed_plan(server);
    if (server->contender->subject)
        plan = work_plan(server);
    plan.due_us = load_wall_us() - plan.spread_us - US_PER_S;
    plan.delay_us = 0;
    return work_send(server, LOAD_PUT, &plan, NULL) && work_drain(server, plan, figures);
}

void group_deliver(struct bench *bench)
{
    trial_run(bench,
              &(struct trial){PEERS_TABLE, in_order_rows, CONTENDERS(&delayqd_server, EVERY_PEER),
                              START_STOCKED, .measure = measure_in_order});
    static struct contender on_tmpfs;
    on_tmpfs = delayqd_server;
    on_tmpfs.name = "tmpfs";
    on_tmpfs.scratch = "/dev/shm";
    trial_run(bench, &(struct trial){"Scattered due times", scattered_rows,
                                     CONTENDERS(&delayqd_server, &on_tmpfs, EACH_SYNCING_PEER),
                                     .measure = measure_scattered});
}
