/* BullMQ is a library, so bullmq/queue.js does for it what the load generator does for delayqd. */

#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/servers.h"

/* BullMQ cannot keep up with the usual 10,000. */
enum { DUE_PER_SECOND = 1000 };
enum { SHAPE_COUNT = 3, DELIVER = SHAPE_COUNT, LATE_P50, LATE_P99, ROW_COUNT };

#define AHEAD .goals = {{"BullMQ", .times = 1}}

static const struct row *const rows =
    ROWS({"PUT or add, 1 in flight", "/s", AHEAD}, {"PUT or add, 50 in flight", "/s", AHEAD},
         {"PUT or addBulk, 8 x 256", "/s", AHEAD}, {"deliver and finish a backlog", "/s", AHEAD},
         {"lateness p50, 1,000 due a second", "us", AHEAD},
         {"lateness p99, 1,000 due a second", "us", AHEAD});

static bool measure_delayqd(struct server *server, double *figures)
{
    static const size_t shapes[SHAPE_COUNT][2] = {{1, 1}, {50, 1}, {8, 256}};
    struct load_plan plan = work_timed_plan(server);
    for (size_t i = 0; i < SHAPE_COUNT; i++) {
        struct load_plan shaped = plan;
        shaped.first = server->jobs;
        shaped.connections = shapes[i][0];
        shaped.depth = shapes[i][1];
        if (!work_send(server, LOAD_PUT, &shaped, &figures[i]))
            return false;
    }
    plan.queue = "backlog";
    if (!work_deliver(server, plan, &figures[DELIVER]))
        return false;
    plan.limit_us = 0;
    struct load_lateness lateness;
    if (!work_lateness_at(server, plan, DUE_PER_SECOND, &lateness, NULL))
        return false;
    figures[LATE_P50] = (double)lateness.p50_us;
    figures[LATE_P99] = (double)lateness.p99_us;
    return true;
}

static bool measure_bullmq(struct server *server, struct plots *plots, double *figures)
{
    const struct bench_options *options = server->options;
    g_autofree char *script = g_build_filename(options->home, "bullmq", "queue.js", NULL);
    g_autofree char *work =
        g_strdup_printf("{\"port\":%s,\"seconds\":%g,\"bytes\":%d,\"duePerSecond\":%d}",
                        server->port, options->seconds, options->payload_bytes, DUE_PER_SECOND);
    g_autofree char *output = server_run_beside(server, LIST("node", script, work));
    if (!output)
        return false;
    g_autoptr(json_t) answer = json_loads(strstr(output, "{\"figures\"") ?: "", 0, NULL);
    const json_t *found = json_object_get(answer, "figures"),
                 *late = json_object_get(answer, "lateUs");
    if (json_array_size(found) != ROW_COUNT)
        return load_fail(&server->target, "queue.js printed: %s", output);
    for (size_t i = 0; i < ROW_COUNT; i++)
        figures[i] = json_number_value(json_array_get(found, i));
    GArray *samples = plots_lateness(plots, "BullMQ, at 1,000 a second");
    for (size_t i = 0; i < json_array_size(late); i++) {
        int64_t late_us = json_integer_value(json_array_get(late, i));
        g_array_append_val(samples, late_us);
    }
    return true;
}

static bool measure(struct server *server, const void *bench, double *figures)
{
    return server->contender->subject
               ? measure_delayqd(server, figures)
               : measure_bullmq(server, ((const struct bench *)bench)->plots, figures);
}

void group_bullmq(struct bench *bench)
{
    trial_run(bench, &(struct trial){"Against BullMQ, on a Redis that syncs", rows,
                                     CONTENDERS(&delayqd_server, &bullmq_worker), .once = true,
                                     .measure = measure, .detail = bench});
}
