/* Caps, turns and pauses: no endpoint stalls another, and none is flooded. */

#include "tests/support/suite.h"
#include "tests/webhook/stage.h"

#include <signal.h>

/* Jobs with the ids 0, 1, 2 and so on. */
static void put_many(int count, const char *queue, const char *rest)
{
    for (int i = 0; i < count; i++)
        wire_send(wire, "PUT %s id=%d %s", queue, i, rest);
    for (int i = 0; i < count; i++)
        wire_expect(wire, "OK *");
}

static void take_requests(int count, const char *path)
{
    for (int i = 0; i < count; i++)
        require_member(receiver_next(&receiver), "path", path);
}

START_TEST(a_hung_endpoint_with_10000_jobs_holds_up_no_other_and_takes_no_memory)
{
    enum { JOBS = 10000, PAYLOAD_BYTES = 4000, CAP = 64 };
    /* The sanitizer would otherwise hold on to all that is freed. */
    delayqd.variables = STRINGS("ASAN_OPTIONS=quarantine_size_mb=0");
    stage_start(ALLOW_LOOPBACK "webhook-threads = 1\nwebhook-timeout = 1h\n"
                               "[endpoint hung]\nurl = " HTTP "/hold\n",
                receiver.http);
    char rest[PAYLOAD_BYTES + 64];
    snprintf(rest, sizeof rest, "endpoint=hung now %0*d", PAYLOAD_BYTES, 1);
    wire_ask(wire, "OK*", "PAUSE q");
    put_many(JOBS, "q", rest);
    long before = member_number(wire_json(wire, "STATS"), "memory_bytes");
    wire_ask(wire, "OK*", "RESUME q");
    take_requests(CAP, "/hold");

    /* In the same queue and thread, and due after all of them. */
    for (int i = 0; i < 20; i++) {
        wire_ask(wire, "OK a *", "PUT q id=a url=" HTTP "/204 5ms x", receiver.http);
        take_requests(1, "/204");
        stage_await_end("a");
    }
    const json_t *stats = wire_json(wire, "STATS");
    ck_assert_int_eq(member_number(stats, "leased"), CAP);
    ck_assert_int_eq(member_number(stats, "ready"), JOBS - CAP);
    ck_assert_int_lt(member_number(stats, "memory_bytes") - before, JOBS * PAYLOAD_BYTES / 3);
    stage_end(SIGKILL);
}

START_TEST(one_thread_fills_the_cap_of_an_origin_across_queues_and_paths)
{
    stage_start(ALLOW_LOOPBACK "webhook-threads = 1\nwebhook-concurrency = 100\n");
    wire_ask(wire, "OK*", "QUEUE q url=" HTTP "/hold?from=q", receiver.http);
    wire_ask(wire, "OK*", "QUEUE r url=" HTTP "/hold?from=r", receiver.http);
    put_many(75, "q", "now x");
    put_many(75, "r", "now x");
    take_requests(100, "/hold*");
    ck_assert_int_eq(member_number(wire_json(wire, "STATS"), "leased"), 100);
    receiver_release(&receiver);
    take_requests(50, "/hold*");
    wire_await(wire, "*\"acked\":150,*", "STATS");
}

START_TEST(a_hung_endpoint_gets_half_of_the_total_at_most)
{
    stage_start("webhook-transfers-max = 8\n[endpoint hung]\nurl = " HTTP "/hold\n", receiver.http);
    put_many(20, "q", "endpoint=hung now x");
    take_requests(4, "/hold");
    ck_assert_int_eq(member_number(wire_json(wire, "STATS"), "leased"), 4);
    stage_end(SIGKILL);
}

START_TEST(endpoints_take_turns_at_the_last_slot_and_keep_their_order)
{
    enum { JOBS = 20 };
    /* First calls may fill twice the total. The hung endpoint takes one of those two slots. */
    stage_start("webhook-transfers-max = 1\n[endpoint hung]\nurl = " HTTP "/hold\n"
                "[endpoint a]\nurl = " HTTP "/204\n[endpoint b]\nurl = " HTTP "/200\n",
                receiver.http, receiver.http, receiver.http);
    put_many(1, "r", "endpoint=hung now x");
    take_requests(1, "/hold");
    wire_ask(wire, "OK*", "PAUSE q");
    for (int i = 0; i < 2 * JOBS; i++)
        wire_ask(wire, "OK *", "PUT q endpoint=%s id=%d now x", i < JOBS ? "a" : "b", i);
    wire_ask(wire, "OK*", "RESUME q");

    int next_ids[2] = {0};
    for (int i = 0; i < 2 * JOBS; i++) {
        const json_t *request = receiver_next(&receiver);
        bool is_b = strcmp(member_string(request, "path"), "/200") == 0;
        ck_assert_int_eq(g_ascii_strtoll(member_string(request, "delayq-id"), NULL, 10),
                         is_b * JOBS + next_ids[is_b]++);
        ck_assert_int_le(ABS(next_ids[0] - next_ids[1]), 2);
    }
    stage_end(SIGKILL);
}

START_TEST(an_outage_pauses_the_endpoint_and_ends_without_a_stampede)
{
    enum { JOBS = 40, CAP = 5 };
    stage_start("[endpoint e]\nconcurrency = %d\nurl = " HTTP "/503,503,503,503,503,204,hold\n",
                CAP, receiver.http);
    wire_ask(wire, "OK*", "QUEUE q endpoint=e");
    put_many(5, "failing", "attempts=1 endpoint=e now x");
    take_requests(5, "*");
    long failed_ms = member_number(receiver.request, "at_ms");
    wire_await(wire, "*\"dead\":5,*", "STATS failing");

    put_many(JOBS, "q", "attempts=1 now x");
    require_member(stage_await_failure("39"), "last_error", "paused: calls to e keep failing*");
    ck_assert_int_ge(member_number(receiver_next(&receiver), "at_ms"), failed_ms + 990);
    stage_await_end("0");
    take_requests(1, "*");
    ck_assert_int_le(member_number(wire_json(wire, "STATS q"), "leased"), 2);

    receiver_release(&receiver);
    take_requests(JOBS - 2, "*");
    wire_await(wire, "*\"acked\":40,*", "STATS q");
}

START_TEST(each_endpoint_shows_its_state)
{
    stage_start(ALLOW_LOOPBACK "[endpoint down]\nurl = " HTTP "/503\n[endpoint hung]\n"
                               "concurrency = 1\nurl = " HTTP "/hold\n",
                receiver.http, receiver.http);
    wire_ask(wire, "OK*", "QUEUE q backoff=1h url=" HTTP "/204", receiver.http);
    wire_ask(wire, "OK *", "PUT q id=fine now x");
    wire_await(wire, "*\"status\":\"active\"*", "QUEUES");
    wire_ask(wire, "OK *", "PUT q id=held endpoint=hung now x");
    put_many(5, "q", "endpoint=down now x");
    wire_await(wire, "*\"status\":\"failing\"*", "QUEUES");
    wire_await(wire,
               "OK {\"endpoints\":[{\"endpoint\":\"http://127.0.0.1:?????\",\"default\":true,"
               "\"state\":\"up\",*{\"endpoint\":\"down\",*\"state\":\"paused\",\"jobs\":5,*"
               "\"last_error\":\"HTTP 503\",\"probe_at\":\"2*{\"endpoint\":\"hung\",*"
               "\"state\":\"busy\",*\"calls\":1,\"concurrency\":1,*}],\"next\":null}",
               "ENDPOINTS q");
    g_autofree char *next = g_strdup(member_string(wire_json(wire, "ENDPOINTS q limit=1"), "next"));
    wire_ask(wire, "OK {\"endpoints\":[{\"endpoint\":\"down\",*\"next\":\"*",
             "ENDPOINTS q limit=1 after=%s", next);
    wire_ask(wire, "OK {\"endpoints\":[],\"next\":null}", "ENDPOINTS other");
    stage_end(SIGKILL);
    while (receiver_poll(&receiver))
        continue;
}
END_TEST

START_TEST(neither_rejections_nor_one_failing_job_pause_an_endpoint)
{
    enum { JOBS = 20 };
    stage_start("[endpoint e]\nconcurrency = 1\nurl = " HTTP "/404\n[endpoint f]\nurl = " HTTP
                "/500\n",
                receiver.http, receiver.http);
    /* Under a pause, the probes for these would take minutes. */
    put_many(JOBS, "q", "attempts=1 endpoint=e now x");
    wire_await(wire, "*\"dead\":20,*", "STATS q");
    take_requests(JOBS, "/404");

    wire_ask(wire, "OK*", "QUEUE q backoff=1ms max-backoff=1ms");
    wire_ask(wire, "OK a *", "PUT q id=a attempts=%d endpoint=f now x", JOBS);
    stage_await_state("a", "dead");
    take_requests(JOBS, "/500");
}

/* The broken route's jobs are in the same queue, in another, or use their queue's URL. */
START_TEST(a_route_that_answers_with_errors_holds_up_no_other_route)
{
    enum { JOBS = 8 };
    const char *queue = _i == 1 ? "other" : "q";
    stage_start(ALLOW_LOOPBACK);
    g_autofree char *url = g_strdup_printf("url=" HTTP "/500", receiver.http);
    g_autofree char *rest = g_strconcat(_i == 2 ? "" : url, " now x", NULL);
    wire_ask(wire, "OK *", "QUEUE %s backoff=1h %s", queue, _i == 2 ? url : "");
    put_many(JOBS, queue, rest);
    g_free(child_await(&delayqd.child, delayqd.child.err_path, "*keeps failing*"));
    wire_ask(wire, "OK *", "PUT %s id=held %s", queue, rest);
    wire_await(wire, "*\"attempts\":0,\"last_error\":\"paused: calls to http://127.0.0.1:*",
               "GET %s held", queue);
    wire_ask(wire, "OK *", "PURGE %s state=ready", queue);

    /* Under one pause for the host, each would wait for minutes of failing probes. */
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < JOBS; i++)
            wire_ask(wire, "OK *", "PUT %s %s", queue, rest);
        wire_ask(wire, "OK *", "PUT q id=ok url=" HTTP "/204 now x", receiver.http);
        stage_await_end("ok");
    }
    stage_end(SIGTERM);
    while (receiver_poll(&receiver))
        continue;
}

START_TEST(a_host_that_cannot_be_reached_is_paused_for_all_its_routes)
{
    stage_start(ALLOW_LOOPBACK "webhook-concurrency = 1\n");
    wire_ask(wire, "OK *", "QUEUE q attempts=1");
    wire_ask(wire, "OK", "PAUSE q");
    /* Its certificate is not trusted. */
    for (int i = 0; i < 20; i++)
        wire_ask(wire, "OK *", "PUT q id=%d url=" HTTPS "/%d now x", i, receiver.https, i);
    wire_ask(wire, "OK", "RESUME q");
    require_member(stage_await_failure("19"), "last_error", "paused: *");
    ck_assert_int_lt(member_number(wire_json(wire, "STATS q"), "dead"), 10);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, stage_set_up, stage_tear_down);
    tcase_add_test(tests, a_hung_endpoint_with_10000_jobs_holds_up_no_other_and_takes_no_memory);
    tcase_add_test(tests, one_thread_fills_the_cap_of_an_origin_across_queues_and_paths);
    tcase_add_test(tests, a_hung_endpoint_gets_half_of_the_total_at_most);
    tcase_add_test(tests, endpoints_take_turns_at_the_last_slot_and_keep_their_order);
    tcase_add_test(tests, an_outage_pauses_the_endpoint_and_ends_without_a_stampede);
    tcase_add_loop_test(tests, a_route_that_answers_with_errors_holds_up_no_other_route, 0, 3);
    tcase_add_test(tests, a_host_that_cannot_be_reached_is_paused_for_all_its_routes);
    tcase_add_test(tests, each_endpoint_shows_its_state);
    tcase_add_test(tests, neither_rejections_nor_one_failing_job_pause_an_endpoint);
}
