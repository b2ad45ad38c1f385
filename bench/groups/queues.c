#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

enum { QUEUES = 100000 };

static const struct row *const rows =
    ROWS({"PUT, 8 x 256, over 100,000 queues", "/s", .goals = {NOT_BEHIND}},
         {"deliver and ack from them, by one `SUB name*`", "/s", .goals = {NOT_BEHIND}},
         {"lateness p99 among them, 10,000 due a second", "us", .goals = {NOT_BEHIND}});

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    /* No peer can wait on so many, so each does what its user would, and keeps one queue. */
    struct load_plan plan =
        server->contender->subject ? work_plan(server) : work_timed_plan(server);
    plan.queues = server->contender->subject ? QUEUES : 1;
    if (!work_send(server, LOAD_PUT, &plan, &figures[0]))
        return false;
    plan.first = plan.count;
    plan.limit_us = 0;
    struct load_lateness lateness;
    if (!work_deliver(server, plan, &figures[1]) || !work_lateness(server, plan, &lateness))
        return false;
    figures[2] = (double)lateness.p99_us;
    return true;
}

void group_queues(struct bench *bench)
{
    trial_run(bench, &(struct trial){"Many queues, beside peers with one", rows,
                                     CONTENDERS(&delayqd_server, EACH_SYNCING_PEER), .once = true,
                                     .measure = measure});
}
