#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct shape {
    size_t connections, depth;
    const struct row *rows;
} shapes[] = {
    {1, 1,
     ROWS({"PUT, 1 x 1 in flight", "/s",
           .goals = {NO_SLOWER_THAN_REDIS,
                     {SYNCING_PEERS, .times = 1.3},
                     {"floor", .times = 0.85}}})},
    {50, 1,
     ROWS(
         {"PUT, 50 x 1", "/s",
          .goals = {NO_SLOWER_THAN_REDIS, {SYNCING_PEERS, .times = 2}, {"floor", .times = 0.85}}})},
    {8, 256,
     ROWS({"PUT, 8 x 256", "/s",
           .goals = {{"redis-sync", .times = 3},
                     {SYNCING_PEERS, .times = 10},
                     {"floor", .times = 0.6}}})},
};

static bool measure(struct server *server, const void *detail, double *figures)
{
    const struct shape *shape = detail;
    struct load_plan plan = work_timed_plan(server);
    plan.connections = shape->connections;
    plan.depth = shape->depth;
    return work_send(server, LOAD_PUT, &plan, figures);
}

void group_put(struct bench *bench)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        trial_run(bench, &(struct trial){PEERS_TABLE, shapes[i].rows,
                                         CONTENDERS(&delayqd_server, &floor_server, EVERY_PEER),
                                         .measure = measure, .detail = &shapes[i]});
}
