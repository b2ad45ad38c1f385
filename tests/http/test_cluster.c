/* The HTTP port of a cluster's node, whose commands may go to another node. */

#include "tests/cluster/rig.h"
#include "tests/faults/hosts.h"
#include "tests/http/web.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

static struct web *open_node(struct rig *rig, int node)
{
    return web_open(rig_port_after(&rig->nodes[node].child, "serving HTTP on 127.0.0.1:"));
}

/* The sum of the series whose lines start so. */
static long scrape(struct rig *rig, int node, const char *start)
{
    struct web *web = open_node(rig, node);
    ck_assert_int_eq(web_get(web, "/metrics", ""), 200);
    long sum = 0;
    for (const char *line = web->body; (line = strstr(line, start)); line++)
        sum += strtol(strchr(line, ' '), NULL, 10);
    web_close(web);
    return sum;
}

static void counters_add_up_and_never_fall(struct rig *rig, long total)
{
    static const char puts[] = "\ndelayq_put_total ", queues[] = "\ndelayq_queue_put_total{";
    long first = scrape(rig, 0, puts), second = scrape(rig, 1, puts);
    ck_assert_int_eq(first + second, total);
    ck_assert_int_eq(scrape(rig, 0, queues), first);
    ck_assert_int_eq(scrape(rig, 1, queues), second);
    rig_start_node(rig, 2);
    rig_settle(rig);
    ck_assert_int_eq(scrape(rig, 0, puts), first);
    ck_assert_int_eq(scrape(rig, 1, puts), second);
    ck_assert_int_eq(scrape(rig, 2, puts), 0);
}

/* The queues lie in many shards, and each has a job for the endpoint, which never answers. */
static void an_endpoints_cap_is_for_the_node(struct rig *rig)
{
    struct wire *wire = wire_open(rig->nodes[0].port);
    for (int i = 0; i < 30; i++)
        wire_ask(wire, "OK *", "PUT hook%d endpoint=hung now x", i);
    wire_await(wire, "OK {*\"ready\":24,\"leased\":6,*", "STATS");
    wire_close(wire);
}

static void await_readiness(struct web *web, int status)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (web_get(web, "/readyz", "") != status) {
        require(steady_now_us() < deadline_us, "/readyz stays at %s", web->body);
        pass_time_until(steady_now_us() + 10 * US_PER_MS);
    }
}

static void a_node_is_ready_only_with_its_database(struct rig *rig)
{
    struct web *web = open_node(rig, 0);
    await_readiness(web, 200);
    postgres_crash(&rig->postgres);
    await_readiness(web, 503);
    require_match(web->body, "*cannot reach the database*");
    ck_assert_int_eq(web_get(web, "/healthz", ""), 200);
    postgres_recover(&rig->postgres);
    await_readiness(web, 200);
    web_close(web);
}

START_TEST(a_node_serves_the_whole_cluster)
{
    g_autofree char *config = g_strdup_printf(
        "stop-grace = 0s\n[endpoint hung]\nconcurrency = 2\nurl = http://127.0.0.1:%d/\n",
        hosts_start_hung());
    struct rig rig = {.arguments = STRINGS("--http", "127.0.0.1:0", "--config",
                                           scratch_file("delayqd.conf", text_of(config)))};
    rig_start(&rig, 2);
    struct web *webs[] = {open_node(&rig, 0), open_node(&rig, 1)};
    for (int i = 0; i < 30; i++) {
        g_autofree char *put = g_strdup_printf("PUT q%d id=a 1h x", i);
        web_expect(webs[0], put, 200, "{\"id\":\"a\",*");
        web_expect(webs[1], put, 409, "{\"error\":\"exists\",*");
    }
    for (int i = 0; i < 30; i++)
        web_send_post(webs[i % 2], "", TEXT("GET q7 a"));
    for (int i = 0; i < 30; i++)
        ck_assert_int_eq(web_answer(webs[i % 2]), 200);
    ck_assert_int_eq(web_get(webs[1], "/metrics", ""), 200);
    require_match(webs[1]->body, "*\ndelayq_jobs{state=\"waiting\"} 30\n*"
                                 "\ndelayq_queue_jobs{queue=\"q9\",state=\"waiting\"} 1\n*");
    ck_assert_int_eq(web_get(webs[1], "/healthz", ""), 200);
    g_autoptr(GString) batch = g_string_new("[{}");
    for (int i = 0; i < 2000; i++)
        g_string_append_printf(batch, ",{\"id\":\"%d\",\"when\":\"1h\"%s}", i,
                               i % 500 ? "" : ",\"x\":1");
    g_string_append(batch, "]");
    for (int node = 0; node < 2; node++)
        web_call(webs[node], "POST /v1/queues/q0/jobs", batch->str, 200,
                 "[{\"error\":\"syntax\"*\"id\":\"1\",*\"id\":\"499\",*'x'*\"id\":\"501\",*"
                 "\"id\":\"1999\",*}]");
    web_call(webs[0], "GET /v1/queues/q0/stats", "", 200, "{\"waiting\":1997,*");
    /* What the dashboard's panel reads. */
    web_expect(webs[0], "CLUSTER", 200,
               "{\"nodes\":[{\"id\":*\"address\":*\"self\":*\"takes_shards\":*\"silent\":*"
               "\"shards\":[{*\"owner\":*\"lag\":*");
    counters_add_up_and_never_fall(&rig, 30 + 1996);
    an_endpoints_cap_is_for_the_node(&rig);
    a_node_is_ready_only_with_its_database(&rig);
    rig_stop(&rig);
    web_close(webs[0]);
    web_close(webs[1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_node_serves_the_whole_cluster);
}
