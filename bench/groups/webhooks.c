#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/nginx.h"
#include "bench/servers/servers.h"

#include <inttypes.h>
#include <math.h>

#define TABLE "Webhooks"
#define RATE_LABEL "Requests/sec:"

/* Backlogs, for each second of --seconds, that take a second or two to drain. */
enum { DELAYQD_JOBS_PER_S = 100000, BULLMQ_JOBS_PER_S = 10000, SLOW_ROUNDS = 10 };

struct webhooks {
    int concurrency;
    int threads; /* 0: the daemon's default */
    bool slow;
    const struct row *rows;
};

#define SLOW(cap, threads)                                                                         \
    {                                                                                              \
        cap, threads, true,                                                                        \
            ROWS({"100 ms endpoint, cap " #cap ", threads " #threads, "/s",                        \
                  .goals = {{.bound = 0.8 * (cap)*1000 / NGINX_SLOW_MS}}})                         \
    }

static const struct webhooks cases[] = {
    {64, 0, false,
     ROWS({"webhooks, 64 at once", "/s",
           .goals = {{"BullMQ", .times = 5}, {"wrk", .times = 1.0 / 3}}})},
    SLOW(32, 1),
    SLOW(32, 4),
    SLOW(256, 1),
    SLOW(256, 4),
};

/* One sender's turn at the endpoint. */
struct turn {
    struct server *server;
    const struct webhooks *webhooks;
    const char *url, *body;
    uint64_t posts; /* set by the sender: how many it must have made; 0 if that is not fixed */
    double per_second;
};

static uint64_t backlog(const struct turn *turn, double per_second)
{
    const struct bench_options *options = turn->server->options;
    return (uint64_t)MIN((double)options->jobs, options->seconds * per_second);
}

static bool send_by_delayqd(struct turn *turn)
{
    struct server *server = turn->server;
    struct load_plan plan = work_plan(server);
    plan.delay_us = plan.spread_us = 0;
    plan.count = turn->posts = turn->webhooks->slow
                                   ? (uint64_t)turn->webhooks->concurrency * SLOW_ROUNDS
                                   : backlog(turn, DELAYQD_JOBS_PER_S);
    g_autoptr(talk_t) talk = talk_open(&server->target);
    if (!talk || !talk_ask(talk, "OK {*", "QUEUE %s url=%s attempts=1", plan.queue, turn->url) ||
        !talk_ask(talk, "OK", "PAUSE %s", plan.queue) || !work_send(server, LOAD_PUT, &plan, NULL))
        return false;

    int64_t began_us = load_steady_us();
    if (!talk_ask(talk, "OK", "RESUME %s", plan.queue) ||
        !delayqd_await_empty(server, talk, plan.queue))
        return false;
    turn->per_second = (double)plan.count * US_PER_S / (double)(load_steady_us() - began_us);
    server->jobs = 0;
    return true;
}

static bool send_by_program(struct turn *turn, GStrvBuilder *words)
{
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    g_autofree char *output = server_run_beside(turn->server, (const char *const *)arguments);
    if (!output)
        return false;
    const char *rate = strstr(output, RATE_LABEL);
    if (!rate || strstr(output, "Non-2xx") || strstr(output, "Socket errors"))
        return load_fail(&turn->server->target, "%s printed: %s", arguments[0], output);
    turn->per_second = g_ascii_strtod(rate + strlen(RATE_LABEL), NULL);
    return true;
}

static bool send_by_wrk(struct turn *turn)
{
    g_autofree char *path = g_build_filename(turn->server->folder, "post.lua", NULL);
    g_autofree char *script = g_strdup_printf(
        "wrk.method = 'POST' wrk.body = '%s' wrk.headers['webhook-signature'] = 'v1,'", turn->body);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents(path, script, -1, &error))
        return load_fail(&turn->server->target, "%s", error->message);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, wrk_client.program, "--threads=1", "--script", path, NULL);
    words_printf(words, "--connections=%d", turn->webhooks->concurrency);
    words_printf(words, "--duration=%.0fs", ceil(turn->server->options->seconds));
    g_strv_builder_add(words, turn->url);
    return send_by_program(turn, words);
}

static bool send_by_bullmq(struct turn *turn)
{
    uint64_t jobs = backlog(turn, BULLMQ_JOBS_PER_S), warm_up_jobs = jobs;
    turn->posts = warm_up_jobs + jobs;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "node");
    words_printf(words, "%s/bullmq/worker.js", turn->server->options->home);
    g_strv_builder_add_many(words, turn->server->port, turn->url, NULL);
    words_printf(words, "%" PRIu64, warm_up_jobs);
    words_printf(words, "%" PRIu64, jobs);
    words_printf(words, "%d", turn->webhooks->concurrency);
    words_printf(words, "%zu", strlen(turn->body));
    return send_by_program(turn, words);
}

static bool measure(struct server *server, const void *detail, double *figures)
{
    const struct webhooks *webhooks = detail;
    g_autoptr(server_t) nginx = server_create(&nginx_server, server->options);
    if (!server_start(nginx))
        return load_fail(&server->target, "%s", nginx->target.error);
    g_autofree char *url = g_strdup_printf("http://%s:%s/%s", nginx->target.host, nginx->port,
                                           webhooks->slow ? "slow" : "");
    g_autofree char *body = g_strnfill((size_t)server->options->payload_bytes, 'x');
    struct turn turn = {server, webhooks, url, .body = body};
    if (!(server->contender == &wrk_client      ? send_by_wrk(&turn)
          : server->contender == &bullmq_worker ? send_by_bullmq(&turn)
                                                : send_by_delayqd(&turn)))
        return false;

    uint64_t requests;
    if (!nginx_requests(nginx, &requests))
        return load_fail(&server->target, "%s", nginx->target.error);
    *figures = turn.per_second;
    return !turn.posts || requests - 1 == turn.posts ||
           load_fail(&server->target, "nginx got %" PRIu64 " POSTs for %" PRIu64 " jobs",
                     requests - 1, turn.posts);
}

void group_webhooks(struct bench *bench)
{
    contender_describe(bench, &nginx_server);
    for (const struct webhooks *each = cases; each < cases + G_N_ELEMENTS(cases); each++) {
        g_autofree char *cap = g_strdup_printf("%d", each->concurrency);
        g_autofree char *threads = g_strdup_printf("%d", each->threads);
        trial_run(bench,
                  &(struct trial){
                      TABLE, each->rows,
                      each->slow ? CONTENDERS(&delayqd_server)
                                 : CONTENDERS(&delayqd_server, &wrk_client, &bullmq_worker),
                      .once = each->slow,
                      .arguments = LIST("--webhook-allow", "127.0.0.1/32", "--webhook-concurrency",
                                        cap, each->threads ? "--webhook-threads" : NULL, threads),
                      .measure = measure, .detail = each});
    }
}
