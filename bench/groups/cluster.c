/* Two nodes on a database with a synchronous standby, beside other uses of that database. There is
 * one shard, so the older node owns every job, and the other must take them all over. */

#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/postgres.h"
#include "bench/servers/servers.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>

#define TABLE "A cluster on PostgreSQL, with a synchronous standby"

enum { LOOK_AGAIN_US = 20 * 1000, SETTLE_S_MAX = 120, TICK_MS = 5 };

static struct postgres_pair database;

static char *version(const struct bench_options *options)
{
    return delayqd_server.version(options);
}

/* These start their own nodes. The load goes to the owner, or to the other. */
static const struct contender at_owner = {"delayqd", .subject = true, .version = version};
static const struct contender forwarded = {"forwarded", .subject = true, .version = version};

struct nodes {
    struct server *loaded, *other;
};

static bool await_warm_standby(struct server *node)
{
    g_autoptr(talk_t) talk = talk_open(&node->target);
    int64_t deadline_us = load_steady_us() + SETTLE_S_MAX * US_PER_S;
    /* The lag is a report of a moment ago, so it must stay at 0 for a while. */
    for (int calm = 0; calm < US_PER_S / 2 / LOOK_AGAIN_US;) {
        if (!talk || !talk_ask(talk, "OK {*", "CLUSTER") || !server_rest(node, LOOK_AGAIN_US))
            return false;
        calm = strstr(talk->line, "\"lag\":0") ? calm + 1 : 0;
        if (load_steady_us() > deadline_us)
            return load_fail(&node->target, "the standby does not catch up: %s", talk->line);
    }
    return true;
}

static bool with_nodes(struct server *server, double *figures,
                       bool (*work)(const struct nodes *nodes, double *figures))
{
    g_autoptr(server_t) older = server_create(&delayqd_server, server->options);
    g_autoptr(server_t) younger = server_create(&delayqd_server, server->options);
    const char *const *arguments = LIST("--postgres", database.url, "--shards", "1");
    older->arguments = younger->arguments = arguments;
    struct nodes nodes = {older, younger};
    if (server->contender == &forwarded)
        nodes = (struct nodes){younger, older};
    return (server_start(older) && server_start(younger) && work(&nodes, figures) &&
            server_check_count(nodes.loaded)) ||
           load_fail(&server->target, "%s%s", older->target.error, younger->target.error);
}

static bool put_jobs(const struct nodes *nodes, double *figures)
{
    struct load_plan warm_up = work_timed_plan(nodes->loaded), plan = warm_up;
    warm_up.queue = "warm-up";
    return work_send(nodes->loaded, LOAD_PUT, &warm_up, NULL) &&
           work_send(nodes->loaded, LOAD_PUT, &plan, figures);
}

static bool deliver_jobs(const struct nodes *nodes, double *figures)
{
    return work_deliver(nodes->loaded, work_timed_plan(nodes->loaded), figures);
}

/* The longest wait for a job that repeats, from the signal until the heir has delivered it. */
static bool time_takeover(struct server *owner, struct server *heir, int signal_number,
                          double *wait_ms)
{
    g_autoptr(talk_t) talk = await_warm_standby(heir) ? talk_open(&heir->target) : NULL;
    if (!talk || !talk_ask(talk, "OK *", "PUT ticks id=tick every=%dms now", TICK_MS) ||
        !talk_ask(talk, "OK", "SUB ticks ack=auto"))
        return false;
    kill(owner->pid, signal_number);
    int64_t last_us = load_steady_us(), deadline_us = last_us + SETTLE_S_MAX * US_PER_S;
    *wait_ms = 0;
    for (int64_t due_us = 0, ended_us = INT64_MAX; due_us <= ended_us;) {
        if (ended_us == INT64_MAX && process_ended(owner->pid, NULL))
            ended_us = load_wall_us();
        if (!talk_expect(talk, "JOB * ticks tick *"))
            return false;
        due_us =
            g_ascii_strtoll(strstr(talk->line, " tick ") + strlen(" tick "), NULL, 10) * US_PER_MS;
        int64_t now_us = load_steady_us();
        *wait_ms = MAX(*wait_ms, (double)(now_us - last_us) / US_PER_MS);
        last_us = now_us;
        if (!talk_expect(talk, ""))
            return false;
        if (now_us > deadline_us)
            return load_fail(&heir->target, "the owner does not stop");
    }
    server_kill(owner);
    g_autoptr(talk_t) other = talk_open(&heir->target);
    return other && talk_ask(other, "OK late", "CANCEL ticks tick") && server_check_count(heir);
}

static bool lose_owners(const struct nodes *nodes, double *figures)
{
    struct load_plan plan = work_plan(nodes->loaded);
    if (!work_send(nodes->loaded, LOAD_PUT, &plan, NULL))
        return false;
    nodes->other->jobs = nodes->loaded->jobs;
    return time_takeover(nodes->loaded, nodes->other, SIGKILL, &figures[0]) &&
           server_start(nodes->loaded) &&
           time_takeover(nodes->other, nodes->loaded, SIGTERM, &figures[1]);
}

static bool read_rate(struct server *server, GStrvBuilder *words, const char *label, double *rate)
{
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    g_autofree char *output = server_run_beside(server, (const char *const *)arguments);
    return output && server_find_figure(server, output, label, rate);
}

static bool insert_batches(struct server *server, double *figures)
{
    struct load_plan plan = work_plan(server);
    g_autofree char *batch = g_strnfill(plan.depth * (plan.id_bytes + plan.payload_bytes), 'x');
    g_autofree char *script = g_build_filename(server->folder, "insert.sql", NULL);
    if (!g_file_set_contents(script, "INSERT INTO log (batch) VALUES (:batch)", -1, NULL))
        return load_fail(&server->target, "cannot write %s", script);
    if (!postgres_pair_run(&database, server,
                           "CREATE TABLE log (number bigserial PRIMARY KEY, batch text);"
                           "ALTER TABLE log ALTER batch SET STORAGE EXTERNAL"))
        return false;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "pgbench", "--no-vacuum", "--protocol=prepared", "--file",
                            script, NULL);
    words_printf(words, "--client=%zu", plan.connections);
    words_printf(words, "--time=%.0f", ceil(server->options->seconds));
    words_printf(words, "--define=batch=%s", batch);
    g_strv_builder_add(words, database.url);
    if (!read_rate(server, words, "tps = ", figures))
        return false;
    *figures *= (double)plan.depth;
    return true;
}

static bool run_graphile(struct server *server, const char *work, double *figures)
{
    const struct bench_options *options = server->options;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "node");
    words_printf(words, "%s/graphile/worker.js", options->home);
    g_strv_builder_add_many(words, work, database.url, NULL);
    words_printf(words, "%g", options->seconds);
    words_printf(words, "%" G_GINT64_FORMAT, options->jobs);
    words_printf(words, "%d", options->id_bytes);
    words_printf(words, "%d", options->payload_bytes);
    return read_rate(server, words, "jobs/s = ", figures);
}

static const struct task {
    const struct row *rows;
    const struct contender *const *contenders;
    bool (*by_nodes)(const struct nodes *nodes, double *figures);
    const char *by_graphile;
} tasks[] = {
    {ROWS({"cluster PUT, 8 x 256", "/s",
           .goals = {{.bound = 100000}, {"inserts", .times = 0.6}, {"Graphile", .times = 5}}}),
     CONTENDERS(&at_owner, &forwarded, &bare_inserts, &graphile_worker), put_jobs, "put"},
    {ROWS({"cluster deliver and ack, prefetch 1,024", "/s", .goals = {{"Graphile", .times = 5}}}),
     CONTENDERS(&at_owner, &forwarded, &graphile_worker), deliver_jobs, "deliver"},
    {ROWS({"pause in deliveries at the owner's kill -9", "ms", .goals = {{.bound = 5000}}},
          {"pause in deliveries at its planned stop", "ms", .goals = {{.bound = 500}}}),
     CONTENDERS(&at_owner), lose_owners, NULL},
};

static bool measure(struct server *server, const void *detail, double *figures)
{
    const struct task *task = detail;
    if (!postgres_pair_reset(&database, server))
        return false;
    if (server->contender == &bare_inserts)
        return insert_batches(server, figures);
    if (server->contender == &graphile_worker)
        return run_graphile(server, task->by_graphile, figures);
    return with_nodes(server, figures, task->by_nodes);
}

void group_cluster(struct bench *bench)
{
    for (const struct task *task = tasks; task < tasks + G_N_ELEMENTS(tasks); task++)
        trial_run(bench, &(struct trial){TABLE, task->rows, task->contenders, .once = true,
                                         .measure = measure, .detail = task});
    postgres_pair_stop(&database);
}
