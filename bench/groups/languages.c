/* Each client from its own language, beside the C generator and BullMQ. The programs are in
 * languages/ and bullmq/. */

#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/servers.h"

/* BullMQ cannot keep up with the usual 10,000. */
enum { DUE_PER_SECOND = 1000 };
enum { SHAPE_COUNT = 3, DELIVER = SHAPE_COUNT, LATE_P50, LATE_P99, ROW_COUNT };

#define NODE_TO_BULLMQ(ratio)                                                                      \
    {                                                                                              \
        "BullMQ", .times = (ratio), .column = "Node.js"                                            \
    }
#define HALF_OF_C(name)                                                                            \
    {                                                                                              \
        "delayqd", .times = 0.5, .column = (name)                                                  \
    }
#define BOUND(name, figure)                                                                        \
    {                                                                                              \
        .bound = (figure), .column = (name)                                                        \
    }

static const struct row *const rows =
    ROWS({"PUT or add, 1 in flight", "/s", .goals = {NODE_TO_BULLMQ(1)}},
         {"PUT or add, 50 in flight", "/s", .goals = {NODE_TO_BULLMQ(3)}},
         {"PUT or addBulk, 8 x 256", "/s",
          .goals = {NODE_TO_BULLMQ(10), BOUND("Python", 100000), BOUND("asyncio", 100000),
                    HALF_OF_C("Go"), HALF_OF_C("Java")}},
         {"deliver and finish a backlog", "/s",
          .goals = {NODE_TO_BULLMQ(10), BOUND("Python", 50000), BOUND("asyncio", 50000),
                    HALF_OF_C("Go"), HALF_OF_C("Java")}},
         {"lateness p50, 1,000 due a second", "us", .goals = {NODE_TO_BULLMQ(1)}},
         {"lateness p99, 1,000 due a second", "us",
          .goals = {BOUND("Node.js", 2000), BOUND("Python", 2000), BOUND("asyncio", 2000),
                    BOUND("Go", 2000), BOUND("Java", 2000)}});

/* A line of sh, run in languages/, to which the server, the seconds and the bytes are added. */
static const struct language {
    const char *name, *line;
} languages[] = {
    {"Node.js", "node rates.mjs"},
    {"Python", "python3 rates.py"},
    {"asyncio", "env ASYNC=1 python3 rates.py"},
    {"Go", "./rates"},
    {"Java", "java -cp delayq.jar Rates.java"},
};

static bool measure_language(struct server *server, const char *line, double *figures)
{
    const struct bench_options *options = server->options;
    g_autofree char *script =
        g_strdup_printf("cd \"$0/languages\" && exec %s %s:%s %g %d", line, server->target.host,
                        server->port, options->seconds, options->payload_bytes);
    g_autofree char *output = server_run_beside(server, LIST("sh", "-c", script, options->home));
    if (!output)
        return false;
    g_auto(GStrv) words = g_strsplit(strstr(output, "figures ") ?: "", " ", -1);
    if (g_strv_length(words) != ROW_COUNT + 1)
        return load_fail(&server->target, "%s printed: %s", line, output);
    for (size_t i = 0; i < ROW_COUNT; i++)
        figures[i] = g_ascii_strtod(words[i + 1], NULL);
    return true;
}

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
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (g_str_equal(server->contender->name, languages[i].name))
            return measure_language(server, languages[i].line, figures);
    return server->contender->subject
               ? measure_delayqd(server, figures)
               : measure_bullmq(server, ((const struct bench *)bench)->plots, figures);
}

void group_languages(struct bench *bench)
{
    struct contender clients[G_N_ELEMENTS(languages)];
    const struct contender *contenders[G_N_ELEMENTS(languages) + 3] = {&delayqd_server,
                                                                       &bullmq_worker};
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++) {
        clients[i] = delayqd_server;
        clients[i].name = languages[i].name;
        contenders[i + 2] = &clients[i];
    }
    trial_run(bench, &(struct trial){"From each language, and against BullMQ on a Redis that syncs",
                                     rows, contenders, .measure = measure, .detail = bench});
}
