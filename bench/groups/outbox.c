/* The outbox, on a database with a synchronous standby, beside other ways to end a transaction. */

#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/postgres.h"
#include "bench/servers/servers.h"

#include <inttypes.h>
#include <math.h>

#define TABLE "An outbox in PostgreSQL, with a synchronous standby"
#define ID "gen_random_uuid()::text"
#define PAYLOAD "repeat('x', :bytes)"
#define DUE "now() + interval '2 hours'"
#define PUT "SELECT delayq.put('pending', " ID ", " DUE ", " PAYLOAD ");\n"

enum {
    PACE_PER_S = 1000,
    PACED_CLIENTS = 8,
    BACKLOG_SHARE = 5,
    LOOK_AGAIN_US = 5000,
    STALL_S_MAX = 60
};

static struct postgres_pair database;

static char *version(const struct bench_options *options)
{
    return delayqd_server.version(options);
}

/* These start their own daemon. The second shows what the relay saves by polling. */
static const struct contender outbox = {"delayqd", .subject = true, .version = version};
static const struct contender notifying = {"with NOTIFY", .subject = true, .version = version};

struct setting {
    struct server *daemon;
    char *relay_program;
    GPid relay, load;
};

static bool start(struct server *server, GPid *pid, const char *const *arguments)
{
    g_autoptr(GError) error = NULL;
    *pid = process_start(arguments, server->log_path, &error);
    return !error || load_fail(&server->target, "%s", error->message);
}

static bool start_relay(struct setting *setting)
{
    struct server *daemon = setting->daemon;
    g_autofree char *address = g_strdup_printf("%s:%s", daemon->target.host, daemon->port);
    return start(daemon, &setting->relay,
                 LIST(setting->relay_program, "--postgres", database.url, "--server", address));
}

/* Until the daemon has as many jobs as it should. */
static bool await_jobs(struct server *daemon)
{
    g_autoptr(talk_t) talk = talk_open(&daemon->target);
    int64_t deadline_us = load_steady_us() + STALL_S_MAX * US_PER_S;
    for (uint64_t jobs = 0; talk && daemon->contender->count(talk, &jobs);) {
        if (jobs >= daemon->jobs || load_steady_us() > deadline_us)
            return server_check_count(daemon);
        if (!server_rest(daemon, LOOK_AGAIN_US))
            break;
    }
    return false;
}

/* The command for transactions that store an order and then run `sql`. NULL on failure. */
static GStrv pgbench(struct server *server, const char *sql, int clients, const char *const *more)
{
    g_autofree char *path = g_build_filename(server->folder, "order.sql", NULL);
    g_autofree char *script = g_strconcat("BEGIN;\nINSERT INTO orders (state) VALUES ('open');\n",
                                          sql, "COMMIT;\n", NULL);
    if (!g_file_set_contents(path, script, -1, NULL)) {
        load_fail(&server->target, "cannot write %s", path);
        return NULL;
    }
    if (!postgres_pair_run(&database, server,
                           "CREATE TABLE orders (id bigserial PRIMARY KEY, state text)"))
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "pgbench", "--no-vacuum", "--protocol=prepared", "--file", path,
                            NULL);
    words_printf(words, "--client=%d", clients);
    words_printf(words, "--define=bytes=%d", server->options->payload_bytes);
    g_strv_builder_addv(words, (const char **)more);
    g_strv_builder_add(words, database.url);
    return g_strv_builder_end(words);
}

static bool place_orders(struct server *server, const char *sql, int clients, double *per_second)
{
    g_autofree char *time = g_strdup_printf("--time=%.0f", ceil(server->options->seconds));
    g_auto(GStrv) command = pgbench(server, sql, clients, LIST(time));
    g_autofree char *output =
        command ? server_run_beside(server, (const char *const *)command) : NULL;
    double count = 0;
    if (!output || !server_find_figure(server, output, "tps = ", per_second) ||
        !server_find_figure(server, output, "actually processed: ", &count))
        return false;
    server->jobs = (uint64_t)count;
    return true;
}

struct task {
    const struct row *rows;
    const struct contender *const *contenders;
    bool (*by_outbox)(struct setting *setting, const struct task *task, double *figures);
    int size; /* clients, or the changes in a transaction */
};

static bool commit_orders(struct setting *setting, const struct task *task, double *figures)
{
    return start_relay(setting) && place_orders(setting->daemon, PUT, task->size, figures) &&
           await_jobs(setting->daemon);
}

static bool commit_and_notify(struct setting *setting, const struct task *task, double *figures)
{
    return start_relay(setting) &&
           place_orders(setting->daemon,
                        "SELECT pg_notify('outbox', ''), delayq.put('pending', " ID ", " DUE
                        ", " PAYLOAD ");\n",
                        task->size, figures) &&
           await_jobs(setting->daemon);
}

static int compare_times(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

/* A job is due at the time of its call, and is delivered only once it is stored. */
static bool time_arrivals(struct setting *setting, const struct task *task, double *figures)
{
    struct server *daemon = setting->daemon;
    size_t each = (size_t)ceil(daemon->options->seconds + 1) * PACE_PER_S / (size_t)task->size;
    size_t count = each * (size_t)task->size;
    g_autofree char *rate = g_strdup_printf("--rate=%d", PACE_PER_S);
    g_autofree char *transactions = g_strdup_printf("--transactions=%zu", each);
    g_auto(GStrv) command =
        pgbench(daemon, "SELECT delayq.put('due', " ID ", clock_timestamp(), " PAYLOAD ");\n",
                task->size, LIST(rate, transactions));
    g_autoptr(talk_t) talk = command ? talk_open(&daemon->target) : NULL;
    if (!talk || !talk_ask(talk, "OK", "SUB due ack=auto") || !start_relay(setting) ||
        !start(daemon, &setting->load, (const char *const *)command))
        return false;
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    for (size_t at = 0; at < count; at++) {
        if (!talk_expect(talk, "JOB * due * * 1 *"))
            return false;
        g_auto(GStrv) words = g_strsplit(talk->line, " ", 0);
        double took_ms = (double)load_wall_us() / US_PER_MS - g_ascii_strtod(words[4], NULL);
        /* The first second is for the programs to start. */
        if (at >= PACE_PER_S)
            g_array_append_val(times, took_ms);
        if (!talk_expect(talk, "*"))
            return false;
    }
    g_array_sort(times, compare_times);
    figures[0] = g_array_index(times, double, times->len * 99 / 100);
    figures[1] = median_of(times);
    return true;
}

static bool drain_backlog(struct setting *setting, const struct task *task, double *figures)
{
    struct server *daemon = setting->daemon;
    int64_t count = MAX(daemon->options->jobs / BACKLOG_SHARE, 1);
    g_autofree char *sql =
        g_strdup_printf("DO $$ BEGIN FOR n IN 1..%" PRId64 " LOOP"
                        "  PERFORM delayq.put('pending', " ID ", " DUE ", repeat('x', %d));"
                        "  IF n %% %d = 0 THEN SET LOCAL synchronous_commit = off; COMMIT; END IF;"
                        "END LOOP; END $$",
                        count, daemon->options->payload_bytes, task->size);
    if (!postgres_pair_run(&database, daemon, sql) ||
        !postgres_pair_run(&database, daemon, "CREATE TABLE standby_has_it_all ()"))
        return false;
    daemon->jobs = (uint64_t)count;
    int64_t began_us = load_steady_us();
    bool is_drained = start_relay(setting) && await_jobs(daemon);
    *figures = (double)count * US_PER_S / (double)(load_steady_us() - began_us);
    return is_drained;
}

static bool with_outbox(struct server *server, const struct task *task, double *figures)
{
    g_autoptr(server_t) daemon = server_create(&delayqd_server, server->options);
    g_autofree char *program = g_build_filename(server->options->home, "../delayq-outbox", NULL);
    struct setting setting = {.daemon = daemon, .relay_program = program};
    g_autofree char *installed =
        server_start(daemon)
            ? server_run_beside(daemon, LIST(program, "--postgres", database.url, "--install"))
            : NULL;
    bool is_done =
        installed && (server->contender == &notifying ? commit_and_notify
                                                      : task->by_outbox)(&setting, task, figures);
    if (setting.relay)
        process_kill(setting.relay);
    if (setting.load)
        process_kill(setting.load);
    return is_done || load_fail(&server->target, "%s", daemon->target.error);
}

static bool with_graphile(struct server *server, int clients, double *figures)
{
    g_autofree char *worker =
        g_build_filename(server->options->home, "graphile", "worker.js", NULL);
    g_autofree char *installed =
        server_run_beside(server, LIST("node", worker, "install", database.url));
    return installed && place_orders(server,
                                     "SELECT 1 FROM graphile_worker.add_job('job', to_json(" PAYLOAD
                                     "), run_at := " DUE ", job_key := " ID ");\n",
                                     clients, figures);
}

static bool measure(struct server *server, const void *detail, double *figures)
{
    const struct task *task = detail;
    if (!postgres_pair_reset(&database, server))
        return false;
    if (server->contender == &bare_inserts)
        return place_orders(server, "", task->size, figures);
    if (server->contender == &graphile_worker)
        return with_graphile(server, task->size, figures);
    return with_outbox(server, task, figures);
}

#define ALL CONTENDERS(&outbox, &notifying, &graphile_worker, &bare_inserts)

static const struct task tasks[] = {
    {ROWS({"transactions with a job, 1 client", "/s", .goals = {{"Graphile", .times = 1}}}), ALL,
     commit_orders, 1},
    {ROWS({"transactions with a job, 32 clients", "/s", .goals = {{"Graphile", .times = 1}}}), ALL,
     commit_orders, 32},
    {ROWS({"from the call to stored at 1,000 a second, p99", "ms", .goals = {{.bound = 20}}},
          {"from the call to stored at 1,000 a second, p50", "ms", .goals = {{0}}}),
     CONTENDERS(&outbox), time_arrivals, PACED_CLIENTS},
    {ROWS({"backlog relayed, 1 row to a transaction", "/s", .goals = {{.bound = 100000}}}),
     CONTENDERS(&outbox), drain_backlog, 1},
    {ROWS({"backlog relayed, 100 rows to a transaction", "/s", .goals = {{.bound = 100000}}}),
     CONTENDERS(&outbox), drain_backlog, 100},
};

void group_outbox(struct bench *bench)
{
    for (const struct task *task = tasks; task < tasks + G_N_ELEMENTS(tasks); task++)
        trial_run(bench, &(struct trial){TABLE, task->rows, task->contenders, .once = true,
                                         .measure = measure, .detail = task});
    postgres_pair_stop(&database);
}
