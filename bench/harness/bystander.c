#include "bench/harness/bystander.h"

enum {
    DUE_PER_SECOND = 5000,
    LEAD_US = 20 * US_PER_MS,
    WATCH_US_MIN = 100 * US_PER_MS,
    WATCH_S_MAX = 600,
};

static void *run(void *argument)
{
    struct bystander *bystander = argument;
    struct load_plan plan = work_probe_plan(work_plan(bystander->server), bystander->lead_us,
                                            DUE_PER_SECOND * WATCH_S_MAX);
    plan.queue = "bystander";
    return load_probe_run(&bystander->target, &plan, &bystander->probe) ? bystander : NULL;
}

void bystander_start_ahead(struct bystander *bystander, struct server *server, int64_t lead_us)
{
    *bystander = (struct bystander){
        server, server->target,
        .probe = {.per_second = DUE_PER_SECOND, .round_us = WORK_PUT_ROUND_US}, .lead_us = lead_us};
    bystander->thread = g_thread_new("bystander", run, bystander);
    server_rest(server, lead_us + LEAD_US);
    bystander->from_us = load_wall_us();
}

void bystander_start(struct bystander *bystander, struct server *server)
{
    bystander_start_ahead(bystander, server, LEAD_US);
}

bool bystander_finish_in_full(struct bystander *bystander, struct load_lateness *lateness)
{
    struct server *server = bystander->server;
    server_rest(server, bystander->from_us + WATCH_US_MIN - load_wall_us());
    int64_t until_us = load_wall_us();
    bystander->probe.stop = true;
    bool good = g_thread_join(bystander->thread) &&
                (load_probe_lateness(&bystander->probe, bystander->from_us, until_us, lateness) ||
                 load_fail(&bystander->target, "no job could be put meanwhile"));
    load_probe_deinit(&bystander->probe);
    return good || load_fail(&server->target, "in another queue: %s", bystander->target.error);
}

bool bystander_finish(struct bystander *bystander, double *p99_us)
{
    struct load_lateness lateness = {0};
    bool good = bystander_finish_in_full(bystander, &lateness);
    *p99_us = (double)lateness.p99_us;
    return good;
}
