#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

enum { QUEUES = 100000 };

static const struct row *const rows =
    ROWS({"PUT, 8 x 256, over 100,000 queues", .unit = "/s"},
         {"deliver and ack from them, by one `SUB name*`", .unit = "/s"},
         {"lateness p99 among them, 10,000 due a second", .unit = "us"});

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct load_plan plan = work_plan(server);
    plan.queues = QUEUES;
    if (!work_send(server, LOAD_PUT, &plan, &figures[0]))
        return false;
    plan.first = plan.count;
    struct load_lateness lateness;
    if (!work_deliver(server, plan, &figures[1]) || !work_lateness(server, plan, &lateness))
        return false;
    figures[2] = (double)lateness.p99_us;
    return true;
}

void group_queues(struct bench *bench)
{
    trial_run(bench, &(struct trial){"Many queues", rows, CONTENDERS(&delayqd_server),
                                     .measure = measure});
}
