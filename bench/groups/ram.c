#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

static const struct size {
    size_t payload_bytes;
    const struct row *rows;
} sizes[] = {
    {100,
     ROWS({"RAM per job, 100 B payloads", "B", .goals = {{.bound = 72}, {ALL_PEERS, .times = 4}}})},
    {1024,
     ROWS({"RAM per job, 1 KB payloads", "B", .goals = {{.bound = 72}, {ALL_PEERS, .times = 16}}})},
};

static bool measure(struct server *server, const void *detail, double *figures)
{
    struct load_plan plan = work_plan(server);
    plan.payload_bytes = ((const struct size *)detail)->payload_bytes;
    int64_t before = process_resident_bytes(server->pid);
    /* By its answer to the count, it has seen the load's connections close. */
    if (!work_send(server, LOAD_PUT, &plan, NULL) || !server_check_count(server))
        return false;
    int64_t after = process_resident_bytes(server->pid);
    *figures = (double)(after - before) / (double)plan.count;
    return (before && after > before) || load_fail(&server->target, "no growth could be measured");
}

void group_ram(struct bench *bench)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        trial_run(bench, &(struct trial){PEERS_TABLE, sizes[i].rows,
                                         CONTENDERS(&delayqd_server, ONE_MODE_OF_EACH_PEER),
                                         .once = true, .measure = measure, .detail = &sizes[i]});
}
