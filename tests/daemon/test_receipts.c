/* TAKE, and answers by receipt. */

#include "tests/daemon/scene.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#include <sys/socket.h>

static const json_t *take(const char *words, size_t count)
{
    const json_t *jobs = json_object_get(wire_json(worker, "TAKE %s", words), "jobs");
    ck_assert_uint_eq(json_array_size(jobs), count);
    return jobs;
}

static const char *receipt_at(const json_t *jobs, size_t place)
{
    return g_intern_string(member_string(json_array_get(jobs, place), "receipt"));
}

static const char *take_one(const char *words)
{
    return receipt_at(take(words, 1), 0);
}

START_TEST(taken_jobs_are_answered_on_any_connection)
{
    take("q", 0);
    ask("OK *", "PUT q id=a group=u header=X-A:1 @1700000000 hello");
    ask("OK *", "PUT q id=b now \xff");
    ask("OK *", "PUT q id=c now x");
    ask("OK *", "PUT other id=d now x");
    work("OK "
         "{\"jobs\":[{\"id\":\"a\",\"queue\":\"q\",\"due\":\"2023-11-14T22:13:20Z\",\"due_ms\":"
         "1700000000000,\"attempts\":1,"
         "\"group\":\"u\",\"headers\":{\"X-A\":\"1\"},\"firing\":1,\"max_attempts\":25,\"receipt\":"
         "\"r*\",\"payload\":\"hello\"}]}",
         "TAKE q");
    const json_t *jobs = take("q count=5", 2);
    ck_assert_str_eq(member_string(json_array_get(jobs, 0), "payload_base64"), "/w==");
    const char *b = receipt_at(jobs, 0), *c = receipt_at(jobs, 1), *d = take_one("other");
    replace_worker();
    expect_stats("q", "leased=3");
    ask("OK", "TOUCH %s %s", b, d);
    g_autofree char *missed = g_strdup_printf("NOT_FOUND 7 %s", d);
    ask(missed, "ACK 7 %s %s %s", d, b, d);
    ask("OK", "NACK %s 1h reason=later", c);
    ask("NOT_FOUND", "NACK %s", c);
    expect_stats("q", "leased=1 waiting=1 acked=1");
}
END_TEST

START_TEST(a_receipt_cannot_be_altered)
{
    ask("OK *", "PUT q id=a now x");
    const char *receipt = take_one("q");
    for (size_t at = 1; receipt[at]; at++) {
        g_autofree char *forged = g_strdup(receipt);
        forged[at] = forged[at] == 'A' ? 'B' : 'A';
        ask(receipt[at] == '.' ? "ERR syntax *" : "NOT_FOUND *", "ACK %s", forged);
    }
    expect_state("q", "a", "leased");
}
END_TEST

START_TEST(a_late_ack_ends_its_firing_and_no_other)
{
    const char *const changes[] = {"MOVE q a now", "PUT q id=a if-exists=replace now x",
                                   "REVIVE q a"};
    ask("OK *", "PUT q id=a attempts=1 now x");
    const char *old = take_one("q lease=1ms");
    await_state("q", "a", "dead");
    ask("NOT_FOUND *", "TOUCH %s", old);
    ask("OK*", "%s", changes[_i]);
    const char *new = take_one("q");
    scene_restart(CRASH);
    ask("NOT_FOUND *", "ACK %s", old);
    ask("NOT_FOUND *", "RELEASE %s", new);
    ask("OK", "ACK %s", new);
    ask("NOT_FOUND", "GET q a");
}
END_TEST

START_TEST(a_wait_ends_with_a_job_another_command_or_its_client)
{
    wire_send(worker, "TAKE q wait=60s");
    wire_await(producer, "OK {*\"subscribers\":1,*", "STATS q");
    ask("OK *", "PUT q id=a 20ms x");
    wire_expect(worker, "OK {\"jobs\":[{\"id\":\"a\"*");
    const char *const commands[] = {"PING", "GET elsewhere a", "FROB"}, *const answers[] = {
                                                                            "OK*", "NOT_FOUND",
                                                                            "ERR unknown *"};
    for (size_t at = 0; at < G_N_ELEMENTS(commands); at++) {
        wire_send(worker, "TAKE q wait=60s");
        wire_await(producer, "OK {*\"subscribers\":1,*", "STATS q");
        work("OK {\"jobs\":[]}", "%s", commands[at]);
        wire_expect(worker, answers[at]);
    }
    take("q wait=10ms", 0);
    wire_send(worker, "TAKE q wait=60s");
    wire_await(producer, "OK {*\"subscribers\":1,*", "STATS q");
    replace_worker();
    wire_await(producer, "OK {*\"subscribers\":0,*", "STATS q");
    ask("OK *", "PUT q id=b now x");
    wire_send(worker, "TAKE q wait=60s");
    shutdown(worker->socket, SHUT_WR);
    wire_expect(worker, "OK {\"jobs\":[{\"id\":\"b\"*\"attempts\":1,*");
    ask("ERR range *", "TAKE q wait=61s");
}
END_TEST

START_TEST(a_batch_has_a_thousand_jobs_or_about_a_megabyte)
{
    ask_many(1100, "OK *", "PUT q now x");
    take("q count=5000", 1000);
    g_autofree char *payload = letters(400000, 0);
    for (int count = 0; count < 4; count++) {
        send_counted_put(producer, "large", "now", text_of(payload));
        wire_expect(producer, "OK *");
    }
    ck_assert_str_eq(member_string(json_array_get(take("large count=9", 3), 2), "payload"),
                     payload);
}
END_TEST

START_TEST(a_batch_that_is_never_answered_kills_no_bystander)
{
    ask("OK *", "QUEUE q attempts=1");
    ask("OK *", "PUT q id=poison now x");
    ask("OK *", "PUT q id=bystander now x");
    for (int round = 0; round < 2; round++) {
        take("q count=9 lease=1ms", 2);
        wire_await(producer, "OK {*\"ready\":2,*", "STATS q");
    }
    take("q count=9 lease=1ms", 1);
    await_state("q", "poison", "dead");
    ask("OK", "ACK %s", take_one("q count=9"));
}
END_TEST

START_TEST(leases_with_receipts_last_through_a_clean_stop)
{
    scene_go_down(CLEAN_STOP);
    server.arguments = STRINGS("--stop-grace", "50ms");
    scene_begin();
    ask("OK *", "PUT q id=taken now x");
    const char *taken = take_one("q lease=1h");
    work("OK", "SUB q meta=yes lease=1h");
    ask("OK *", "PUT q id=pushed now x");
    json_auto_t *meta = json_loads(expect_job("pushed", 1)->meta, 0, NULL);
    delayqd_stop(&server);
    g_clear_pointer(&producer, wire_close);
    g_clear_pointer(&worker, wire_close);
    scene_begin();
    scene_restart(CLEAN_STOP);
    expect_stats("q", "leased=2 ready=0");
    ask("OK", "TOUCH %s", taken);
    ask("OK", "RELEASE %s", member_string(meta, "receipt"));
    take("q", 1);
    ask("OK", "ACK %s", taken);
}
END_TEST

START_TEST(leases_keep_within_their_share_of_memory)
{
    enum { LEASES_MAX = 32 * 1024 * 1024 / 16 / 176 + 1, JOBS = LEASES_MAX + 10 };
    server.arguments = STRINGS("--max-memory", "32MiB");
    scene_restart(CLEAN_STOP);
    ask_many(JOBS, "OK *", "PUT q now x");
    for (int takes = 0; *work("*", "TAKE q count=1000 lease=1h") == 'O'; takes++)
        ck_assert_int_lt(takes, JOBS / 100);
    require_match(worker->reply, "ERR full too many jobs are leased*");
    long leased = member_number(wire_json(producer, "STATS q"), "leased");
    /* In a cluster, a shard has its part of that. */
    ck_assert_int_le(leased, server.owner.pid ? LEASES_MAX / 2 + 1 : LEASES_MAX);
    scene_restart(CRASH);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, taken_jobs_are_answered_on_any_connection);
    tcase_add_test(tests, a_receipt_cannot_be_altered);
    tcase_add_loop_test(tests, a_late_ack_ends_its_firing_and_no_other, 0, 3);
    tcase_add_test(tests, a_wait_ends_with_a_job_another_command_or_its_client);
    tcase_add_test(tests, a_batch_has_a_thousand_jobs_or_about_a_megabyte);
    tcase_add_test(tests, a_batch_that_is_never_answered_kills_no_bystander);
    tcase_add_test(tests, leases_keep_within_their_share_of_memory);
    tcase_add_test(tests, leases_with_receipts_last_through_a_clean_stop);
}
