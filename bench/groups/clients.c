/* The command and the library, each beside what a user would otherwise reach for. */

#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/servers.h"
#include "client/delayq.h"
#include "client/load/jobs.h"
#include "protocol/times.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/pidfd.h>

#define TABLE "The command and the library"
#define PARALLEL "4"

enum { IN_FLIGHT = 2048, BATCH_SIZE = 10000, PROCESSES_PER_S = 1000, LOOK_EVERY_MS = 20 };
enum { EXPORT_MS_MAX = 700 };

static char *xargs_version(G_GNUC_UNUSED const struct bench_options *options)
{
    return process_first_line(LIST("xargs", "--version"));
}

static const struct contender xargs = {.name = "xargs", .version = xargs_version};

/* Two strings joined, for the rest of the run. */
static const char *joined(const char *start, const char *between, const char *end)
{
    g_autofree char *string = g_strconcat(start, between, end, NULL);
    return g_intern_string(string);
}

#define FILE_OF(server, name) joined((server)->folder, "/", name)
#define ADDRESS_OF(server) joined((server)->target.host, ":", (server)->port)
#define DELAYQ(server, ...)                                                                        \
    LIST(joined((server)->options->home, "/", "../delayq"), "--server", ADDRESS_OF(server),        \
         __VA_ARGS__)

struct cost {
    double ms, resident_mib;
};

static GPid start(struct server *server, const char *const *arguments)
{
    g_autoptr(GError) error = NULL;
    GPid pid = process_start(arguments, FILE_OF(server, "client.log"), &error);
    if (!pid)
        load_fail(&server->target, "%s", error->message);
    return pid;
}

/* Run a program to its successful end, which is seen at once. */
static bool run(struct server *server, const char *const *arguments, struct cost *cost)
{
    *cost = (struct cost){0};
    int64_t began_us = load_steady_us();
    GPid pid = start(server, arguments);
    if (!pid)
        return false;
    struct pollfd end = {.fd = pidfd_open(pid, 0), .events = POLLIN};
    while (!bench_interrupted && end.fd >= 0 && poll(&end, 1, LOOK_EVERY_MS) <= 0) {
        double now_mib = (double)process_resident_bytes(pid) / (1 << 20);
        cost->resident_mib = MAX(cost->resident_mib, now_mib);
    }
    cost->ms = (double)(load_steady_us() - began_us) / US_PER_MS;
    bool succeeded = false;
    process_ended(pid, &succeeded);
    process_kill(pid);
    close(end.fd);
    g_autofree char *line = succeeded ? NULL : g_strjoinv(" ", (char **)arguments);
    return succeeded || load_fail(&server->target, "this failed: %s", line);
}

static uint64_t process_count(const struct server *server)
{
    return (uint64_t)MAX(1, server->options->seconds * PROCESSES_PER_S);
}

static bool measure_put(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    g_autofree char *payload = g_strnfill((size_t)server->options->payload_bytes, 'x');
    bool is_ours = server->contender->subject;
    const char *const *command =
        is_ours ? DELAYQ(server, "put", "q", "1h", payload)
                : LIST("redis-cli", "-e", "-p", server->port, "SET", "key", payload);
    while (times->len <= process_count(server) / 10) {
        struct cost cost;
        if (!run(server, command, &cost))
            return false;
        g_array_append_val(times, cost.ms);
    }
    *figures = median_of(times) * US_PER_MS;
    server->jobs += is_ours ? times->len : 0;
    g_autoptr(talk_t) talk = talk_open(&server->target);
    return talk && (is_ours || talk_ask(talk, ":1", "DEL key"));
}

static struct delayq_command put_of(struct load_maker *maker, uint64_t number, char *id)
{
    const struct load_job *job = load_make(maker, number);
    *text_put(id, job->id) = '\0';
    return (struct delayq_command){"PUT",
                                   job->plan->queue,
                                   id,
                                   .delay_ms = job->delay_us / US_PER_MS,
                                   .payload = job->payload.data,
                                   .payload_size = job->payload.size};
}

static void count_stored(void *server, const struct delayq_reply *reply)
{
    ((struct server *)server)->jobs += reply->status == DELAYQ_OK;
}

/* Both ways of putting return how long they took. */
static int64_t put_by_sending(struct server *server, struct delayq *client,
                              struct load_maker *maker, uint64_t count)
{
    int64_t began_us = load_steady_us();
    for (uint64_t number = 0; !bench_interrupted && (number < count || delayq_pending(client));) {
        for (; number < count && delayq_pending(client) < IN_FLIGHT; number++) {
            char id[JOB_ID_BYTES_MAX + 1];
            struct delayq_command put = put_of(maker, number, id);
            if (delayq_send(client, &put, count_stored, server) == DELAYQ_BUSY)
                break;
        }
        if (delayq_pending(client))
            delayq_poll(client, -1);
    }
    return load_steady_us() - began_us;
}

/* Only the calls are timed, since a blocking caller cannot make up its next jobs meanwhile. The
 * jobs of a batch share one payload. */
static int64_t put_in_batches(struct server *server, struct delayq *client,
                              struct load_maker *maker, uint64_t count)
{
    int64_t took_us = 0;
    size_t id_room = (size_t)server->options->id_bytes + 1;
    char *ids = g_malloc(BATCH_SIZE * id_room);
    struct delayq_command *puts = g_new(struct delayq_command, BATCH_SIZE);
    struct delayq_reply *replies = g_new(struct delayq_reply, BATCH_SIZE);
    for (uint64_t first = 0; !bench_interrupted && first < count; first += BATCH_SIZE) {
        size_t size = MIN(count - first, BATCH_SIZE);
        for (size_t i = 0; i < size; i++)
            puts[i] = put_of(maker, first + i, ids + i * id_room);
        int64_t began_us = load_steady_us();
        server->jobs += delayq_batch(client, puts, size, replies) == DELAYQ_OK ? size : 0;
        took_us += load_steady_us() - began_us;
    }
    g_free(replies);
    g_free(puts);
    g_free(ids);
    return took_us;
}

static const struct pipeline {
    size_t depth;
    int64_t (*put)(struct server *, struct delayq *, struct load_maker *, uint64_t count);
    const struct row *rows;
} pipelines[] = {
    {IN_FLIGHT, put_by_sending,
     ROWS({"delayq_send, 2,048 in flight", "/s", .goals = {{"generator", .times = 0.9}}})},
    {BATCH_SIZE, put_in_batches,
     ROWS({"delayq_batch of 10,000", "/s", .goals = {{"generator", .times = 0.9}}})},
};

static bool measure_pipeline(struct server *server, const void *detail, double *figures)
{
    const struct pipeline *pipeline = detail;
    struct load_plan plan = work_plan(server);
    plan.connections = 1;
    plan.depth = pipeline->depth;
    if (!server->contender->subject)
        return work_send(server, LOAD_PUT, &plan, figures);

    struct load_maker maker;
    struct delayq *client =
        delayq_create(&(struct delayq_options){.server = ADDRESS_OF(server)}, NULL);
    if (load_maker_init(&maker, &server->target, &plan) && client)
        *figures = (double)plan.count * US_PER_S /
                   (double)pipeline->put(server, client, &maker, plan.count);
    delayq_destroy(client);
    load_maker_deinit(&maker);
    return server->jobs == plan.count || load_fail(&server->target, "not every PUT was stored");
}

/* As export writes it. */
static void write_json_line(FILE *file, const struct load_job *job, int64_t due_us)
{
    char due[INSTANT_TEXT_MAX];
    instant_format(due, due_us);
    fprintf(file,
            "{\"id\":\"%.*s\",\"queue\":\"%.*s\",\"state\":\"waiting\",\"due\":\"%s\","
            "\"due_ms\":%" PRId64 ",\"attempts\":0,\"last_error\":null,\"clock\":\"wall\","
            "\"payload\":\"%.*s\"}\n",
            TEXT_ARGS(job->id), TEXT_ARGS(job->queue), due, due_us / US_PER_MS,
            TEXT_ARGS(job->payload));
}

/* Without a script, which is the fastest way to fill Redis. */
static void write_redis_commands(FILE *file, const struct load_job *job, int64_t due_us)
{
    size_t key_size = job->queue.size + strlen(":jobs");
    fprintf(file, "*4\r\n$6\r\nHSETNX\r\n$%zu\r\n%.*s:jobs\r\n$%zu\r\n%.*s\r\n$%zu\r\n%.*s\r\n",
            key_size, TEXT_ARGS(job->queue), job->id.size, TEXT_ARGS(job->id), job->payload.size,
            TEXT_ARGS(job->payload));
    fprintf(file,
            "*4\r\n$4\r\nZADD\r\n$%zu\r\n%.*s:due\r\n$16\r\n%016" PRId64 "\r\n$%zu\r\n%.*s\r\n",
            key_size - 1, TEXT_ARGS(job->queue), due_us, job->id.size, TEXT_ARGS(job->id));
}

/* In due order, as an export has them. */
static bool write_jobs(struct server *server, const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return load_fail(&server->target, "cannot make %s", path);
    struct load_plan plan = work_plan(server);
    struct load_maker maker;
    bool good = load_maker_init(&maker, &server->target, &plan);
    int64_t first_us = load_wall_us() + plan.delay_us,
            gap_us = plan.spread_us / (int64_t)plan.count;
    for (uint64_t number = 0; good && number < plan.count; number++)
        (server->contender->subject ? write_json_line : write_redis_commands)(
            file, load_make(&maker, number), first_us + (int64_t)number * (gap_us + 1));
    load_maker_deinit(&maker);
    server->jobs += plan.count;
    good = good && fflush(file) == 0 && fsync(fileno(file)) == 0;
    fclose(file);
    return good || load_fail(&server->target, "cannot write %s", path);
}

/* Redis has no export of jobs: both rows are held against its one way in. */
static bool measure_transfer(struct server *server, G_GNUC_UNUSED const void *detail,
                             double *figures)
{
    const char *in = FILE_OF(server, "in"), *out = FILE_OF(server, "out");
    const char *const *compare = LIST("sh", "-c", "sed '1,2d;$d' \"$0\" | cmp - \"$1\"", out, in);
    bool is_ours = server->contender->subject;
    struct cost import, export, unused;
    if (!write_jobs(server, in) ||
        !run(server,
             is_ours ? DELAYQ(server, "import", in)
                     : LIST("sh", "-c", "exec redis-cli -p $0 --pipe <\"$1\"", server->port, in),
             &import))
        return false;
    export = import;
    if (is_ours && !(run(server, DELAYQ(server, "export", "-o", out), &export) &&
                     run(server, compare, &unused)))
        return false;
    memcpy(figures, (double[]){import.ms, export.ms, import.resident_mib, export.resident_mib},
           sizeof(double[4]));
    return true;
}

/* Of jobs whose due order is not that of their PUTs. Each line must be there, in due order. */
static bool measure_export(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    const char *out = FILE_OF(server, "out");
    g_autofree char *script = g_strdup_printf(
        "grep -o '\"due_ms\":[0-9]*' \"$0\" >\"$0.due\" && LC_ALL=C sort -c \"$0.due\" && "
        "test $(wc -l <\"$0.due\") = %" PRIu64,
        server->jobs);
    struct cost export, unused;
    if (!run(server, DELAYQ(server, "export", "-o", out), &export) ||
        !run(server, LIST("sh", "-c", script, out), &unused))
        return false;
    *figures = export.ms;
    return unlink(out) == 0 || load_fail(&server->target, "cannot remove %s", out);
}

static bool time_work(struct server *server, struct load_plan plan, struct cost *cost)
{
    plan.delay_us = plan.spread_us = 0;
    g_autoptr(talk_t) talk = talk_open(&server->target);
    if (!talk || !talk_ask(talk, "OK {*", "QUEUE %s attempts=1", plan.queue) ||
        !work_send(server, LOAD_PUT, &plan, NULL))
        return false;
    int64_t began_us = load_steady_us();
    GPid pid = start(server, DELAYQ(server, "work", plan.queue, "-j", PARALLEL, "--", "true"));
    bool good = pid && delayqd_await_empty(server, talk, plan.queue);
    cost->ms = (double)(load_steady_us() - began_us) / US_PER_MS;
    process_kill(pid);
    server->jobs = 0;
    return good;
}

static bool measure_work(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct load_plan plan = work_plan(server);
    plan.count = process_count(server);
    g_autofree char *script =
        g_strdup_printf("seq %" PRIu64 " | xargs -P " PARALLEL " -n 1 true", plan.count);
    struct cost cost;
    if (!(server->contender == &xargs ? run(server, LIST("sh", "-c", script), &cost)
                                      : time_work(server, plan, &cost)))
        return false;
    *figures = (double)plan.count * 1000 / cost.ms;
    return true;
}

static const struct row *const put_rows =
    ROWS({"delayq put, a whole process", "us", .goals = {NO_SLOWER_THAN_REDIS}});
static const struct row *const transfer_rows =
    ROWS({"import", "ms", .goals = {NO_SLOWER_THAN_REDIS, {"redis-lazy", .times = 1}}},
         {"export", "ms",
          .goals = {NO_SLOWER_THAN_REDIS, {"redis-lazy", .times = 1}, {.bound = EXPORT_MS_MAX}}},
         {"import, client's RSS", .unit = "MiB"}, {"export, client's RSS", .unit = "MiB"});
static const struct row *const export_rows = ROWS(
    {"export, due in another order than they were put", "ms", .goals = {{.bound = EXPORT_MS_MAX}}});
static const struct row *const work_rows =
    ROWS({"work -j " PARALLEL " -- true", "/s", .goals = {{"xargs", .times = 1 / 1.2}}});

void group_clients(struct bench *bench)
{
    static struct contender generator;
    generator = delayqd_server;
    generator.name = "generator";
    generator.subject = false;

    trial_run(bench, &(struct trial){TABLE, put_rows, CONTENDERS(&delayqd_server, &redis_sync),
                                     .measure = measure_put});
    for (size_t i = 0; i < G_N_ELEMENTS(pipelines); i++)
        trial_run(bench,
                  &(struct trial){TABLE, pipelines[i].rows, CONTENDERS(&delayqd_server, &generator),
                                  .measure = measure_pipeline, .detail = &pipelines[i]});
    trial_run(bench, &(struct trial){TABLE, transfer_rows,
                                     CONTENDERS(&delayqd_server, &redis_sync, &redis_lazy),
                                     .once = true, .measure = measure_transfer});
    trial_run(bench, &(struct trial){TABLE, export_rows, CONTENDERS(&delayqd_server), START_STOCKED,
                                     .measure = measure_export});
    trial_run(bench, &(struct trial){TABLE, work_rows, CONTENDERS(&delayqd_server, &xargs),
                                     .measure = measure_work});
}
