#include "bench/groups/groups.h"
#include "bench/harness/growth.h"
#include "bench/servers/servers.h"

/* A peer is slow to take large payloads. With a quarter, its hash tables are just as full. */
enum { SMALL_BYTES = 100, LARGE_BYTES = 1024, PEER_SHARE_OF_LARGE = 4 };

static const struct row *const small_rows =
    ROWS({"RAM per job, 100 B payloads", "B", .goals = {{.bound = 72}, {ALL_PEERS, .times = 4}}});
static const struct row *const large_rows =
    ROWS({"RAM per job, 1 KB payloads", "B", .goals = {{.bound = 72}, {ALL_PEERS, .times = 16}}});

static bool fill(struct growth growth, size_t payload_bytes, uint64_t jobs, double *figures)
{
    growth.plan.payload_bytes = payload_bytes;
    if (!growth_climb(&growth, jobs, false))
        return false;
    *figures = growth.bytes_per_job;
    return *figures > 0 || load_fail(&growth.server->target, "no growth could be measured");
}

static bool measure_small(struct server *server, const void *bench, double *figures)
{
    /* The scale group plots delayqd, and goes further. */
    struct plots *plots = server->contender->subject ? NULL : ((const struct bench *)bench)->plots;
    return fill(growth_start(server, plots), SMALL_BYTES, (uint64_t)server->options->jobs, figures);
}

static bool measure_large(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    uint64_t jobs = (uint64_t)server->options->jobs;
    if (!server->contender->subject)
        jobs = jobs / PEER_SHARE_OF_LARGE + 1;
    return fill(growth_start(server, NULL), LARGE_BYTES, jobs, figures);
}

void group_ram(struct bench *bench)
{
    const struct contender *const *field = CONTENDERS(&delayqd_server, ONE_MODE_OF_EACH_PEER);
    trial_run(bench, &(struct trial){PEERS_TABLE, small_rows, field, .once = true,
                                     .measure = measure_small, .detail = bench});
    trial_run(bench, &(struct trial){PEERS_TABLE, large_rows, field, .once = true,
                                     .measure = measure_large});
}
