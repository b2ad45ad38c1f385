/* The HTTP port of a cluster's node, whose commands may go to another node. */

#include "tests/cluster/rig.h"
#include "tests/http/web.h"
#include "tests/support/suite.h"

START_TEST(a_node_serves_the_whole_cluster)
{
    struct rig rig = {.arguments = STRINGS("--http", "127.0.0.1:0")};
    rig_start(&rig, 2);
    struct web *webs[2];
    for (int node = 0; node < 2; node++)
        webs[node] = web_open(rig_port_after(&rig.nodes[node].child, "serving HTTP on 127.0.0.1:"));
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
    rig_stop(&rig);
    web_close(webs[0]);
    web_close(webs[1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_node_serves_the_whole_cluster);
}
