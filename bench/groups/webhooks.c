#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/nginx.h"
#include "bench/servers/servers.h"

#include <inttypes.h>
#include <math.h>

#define TABLE "Webhooks"
#define HTTPS "HTTPS"
#define MANY_HOSTS "1,000 hosts"
#define RATE_LABEL "Requests/sec:"

/* Backlogs, for each second of --seconds, that take a second or two to drain. */
enum { DELAYQD_JOBS_PER_S = 100000, BULLMQ_JOBS_PER_S = 10000, SLOW_ROUNDS = 10 };

/* Loopback addresses, on each of which nginx listens. */
enum { HOSTS = 1000, HOSTS_PER_SUBNET = 250 };
#define HOST_FORMAT "127.0.%d.%d"
#define HOST_ARGS(host) 1 + (host) / HOSTS_PER_SUBNET, 1 + (host) % HOSTS_PER_SUBNET

static struct contender over_https, to_many_hosts;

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
           .goals = {{"BullMQ", .times = 7},
                     {"wrk", .times = 0.4},
                     {"delayqd", .times = 0.5, .column = HTTPS},
                     {"delayqd", .times = 0.5, .column = MANY_HOSTS}}})},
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
    int port;       /* nginx's second one: for TLS, or on the many hosts */
    uint64_t posts; /* set by the sender: how many it must have made; 0 if that is not fixed */
    double per_second;
};

static uint64_t backlog(const struct turn *turn, double per_second)
{
    const struct bench_options *options = turn->server->options;
    return (uint64_t)MIN((double)options->jobs, options->seconds * per_second);
}

/* In one queue, each job with the next host's URL. */
static bool put_for_many_hosts(struct turn *turn, struct talk *talk, const char *queue)
{
    for (int job = 0; job < (int)turn->posts; job++)
        buffer_printf(&talk->link.output, "PUT %s url=http://" HOST_FORMAT ":%d/ now %s\r\n", queue,
                      HOST_ARGS(job % HOSTS), turn->port, turn->body);
    for (uint64_t job = 0; job < turn->posts; job++)
        if (!talk_expect(talk, "OK *"))
            return false;
    return true;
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
        !talk_ask(talk, "OK", "PAUSE %s", plan.queue) ||
        !(server->contender == &to_many_hosts ? put_for_many_hosts(turn, talk, plan.queue)
                                              : work_send(server, LOAD_PUT, &plan, NULL)))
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

static struct server *start_endpoint(struct turn *turn)
{
    struct server *server = turn->server;
    g_autoptr(GString) lines = g_string_new("");
    turn->port = free_port();
    if (server->contender == &over_https)
        g_string_printf(lines,
                        "listen %s:%d ssl; ssl_protocols TLSv1.3; "
                        "ssl_certificate %s/" CERTIFICATE_NAME "; ssl_certificate_key %s/" KEY_NAME
                        ";",
                        server->target.host, turn->port, server->folder, server->folder);
    for (int host = 0; server->contender == &to_many_hosts && host < HOSTS; host++)
        g_string_append_printf(lines, "listen " HOST_FORMAT ":%d;\n", HOST_ARGS(host), turn->port);
    return nginx_start(server, lines->str);
}

static bool measure(struct server *server, const void *detail, double *figures)
{
    const struct webhooks *webhooks = detail;
    g_autofree char *body = g_strnfill((size_t)server->options->payload_bytes, 'x');
    struct turn turn = {server, webhooks, .body = body};
    g_autoptr(server_t) nginx = start_endpoint(&turn);
    if (!nginx)
        return false;
    g_autofree char *url = server->contender == &over_https
                               ? g_strdup_printf("https://%s:%d/", nginx->target.host, turn.port)
                               : g_strdup_printf("http://%s:%s/%s", nginx->target.host, nginx->port,
                                                 webhooks->slow ? "slow" : "");
    turn.url = url;
    if (!(server->contender == &wrk_client      ? send_by_wrk(&turn)
          : server->contender == &bullmq_worker ? send_by_bullmq(&turn)
                                                : send_by_delayqd(&turn)))
        return false;
    *figures = turn.per_second;
    return !turn.posts || nginx_has_had(nginx, server, turn.posts);
}

static void command_with_ca_file(struct server *server, GStrvBuilder *words)
{
    delayqd_server.command(server, words);
    server_make_certificate(server);
    words_printf(words, "--webhook-ca-file=%s/" CERTIFICATE_NAME, server->folder);
}

void group_webhooks(struct bench *bench)
{
    over_https = to_many_hosts = delayqd_server;
    over_https.name = HTTPS;
    over_https.command = command_with_ca_file;
    to_many_hosts.name = MANY_HOSTS;
    contender_describe(bench, &nginx_server);
    for (const struct webhooks *each = cases; each < cases + G_N_ELEMENTS(cases); each++) {
        g_autofree char *cap = g_strdup_printf("%d", each->concurrency);
        g_autofree char *threads = g_strdup_printf("%d", each->threads);
        trial_run(bench,
                  &(struct trial){
                      TABLE, each->rows,
                      each->slow ? CONTENDERS(&delayqd_server)
                                 : CONTENDERS(&delayqd_server, &over_https, &to_many_hosts,
                                              &wrk_client, &bullmq_worker),
                      .once = each->slow,
                      .arguments = LIST("--webhook-allow", "127.0.0.0/16", "--webhook-concurrency",
                                        cap, each->threads ? "--webhook-threads" : NULL, threads),
                      .measure = measure, .detail = each});
    }
}
