/* Finding a group's jobs, in one queue or in many. */

#include "tests/daemon/scene.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

START_TEST(a_group_is_listed_counted_revived_and_purged)
{
    ask("OK *", "PUT q id=late group=u 2099-01-03T00:00Z third");
    ask("OK *", "PUT q id=other group=v 2099-01-01T00:00Z x");
    ask("OK *", "PUT q id=soon group=u 2099-01-02T00:00Z second");
    ask("OK *", "PUT q id=none 1h x");
    ask("OK *", "RESTORE q id=dead group=u state=dead 2020-01-01T00:00Z first");
    scene_restart(_i);
    expect_page("LIST q group=u", "dead soon late");
    expect_page("LIST q group=u from=2099-01-02T00:00Z to=2099-01-02T00:00Z", "soon");
    expect_page("LIST q from=now to=2h", "none");
    ask("OK {*\"group\":\"u\",\"payload\":\"second\"}],*", "LIST q group=u prefix=s payloads=yes");
    ask("OK 3", "PURGE q group=u dry-run=yes");
    ask("OK 1", "PURGE q prefix=o dry-run=yes");
    ask("OK 0", "REVIVE q dead group=v");
    ask("OK 1", "REVIVE q group=u dry-run=yes");
    expect_state("q", "dead", "dead");
    ask("OK 1", "REVIVE * group=u");
    ask("OK 3", "PURGE q group=u");
    scene_restart(_i);
    expect_page("LIST q", "none other");
    ask("ERR syntax *", "PURGE *");
    ask("ERR syntax *", "PURGE q group=");
}
END_TEST

/* Walks through all pages, and requires the ids 0, 1, 2... */
static void expect_numbers(const char *command, long count)
{
    long seen = 0;
    g_autofree char *after = g_strdup("");
    for (bool has_more = true; has_more;) {
        const json_t *page = wire_json(producer, "%s%s", command, after),
                     *jobs = json_object_get(page, "jobs");
        for (size_t at = 0; at < json_array_size(jobs); at++)
            ck_assert_int_eq(
                g_ascii_strtoll(member_string(json_array_get(jobs, at), "id"), NULL, 10), seen++);
        has_more = json_is_string(json_object_get(page, "next"));
        g_free(after);
        after = g_strdup_printf(" after=%s", has_more ? member_string(page, "next") : "");
    }
    ck_assert_int_eq(seen, count);
}

/* Few or many beside the queue's other jobs, which are found in different ways. */
START_TEST(a_large_group_comes_in_time_order)
{
    enum { COUNT = 1200 };
    for (long at = 0; at < COUNT; at++)
        wire_send(producer, "PUT q id=%ld group=u @%ld x", at * 7 % COUNT,
                  4000000000 + at * 7 % COUNT);
    for (long at = 0; at < COUNT; at++)
        wire_expect(producer, "OK *");
    ask_many(3000, "OK *", "PUT q group=other# @4000000600 x");
    expect_numbers("LIST q group=u limit=1000", COUNT);
    expect_numbers("LIST q group=u limit=100", COUNT);
    ask("OK 1200", "PURGE * group=u");
    expect_stats("q", "waiting=3000");
}
END_TEST

START_TEST(a_group_spans_queues_in_the_order_of_their_names)
{
    long queues = _i ? 300 : 20;
    for (long at = 2 * queues; at--;)
        wire_send(producer, "PUT shop.%03ld id=%ld group=u %ldh x", at / 2, at, 1 + at % 2);
    for (long at = 2 * queues; at--;)
        wire_expect(producer, "OK *");
    ask("OK *", "PUT mail id=m group=u 1h x");
    ask("OK *", "PUT shop.000 id=v group=v 1h x");
    expect_numbers(_i ? "LIST shop.* group=u" : "LIST shop.* group=u limit=3", 2 * queues);
    ask(_i ? "OK 601" : "OK 41", "PURGE * group=u dry-run=yes");
    ask(_i ? "OK 600" : "OK 40", "PURGE shop.* group=u");
    expect_page("LIST * group=u", "m");
    expect_page("LIST shop.000", "v");
}
END_TEST

START_TEST(a_subscriber_can_ask_for_group_headers_and_firing)
{
    work("OK", "SUB q meta=yes");
    ask("OK *", "PUT q id=a group=u header=\"X-A: \\\"1\\\"\" every=10ms header=X-B: attempts=3 "
                "count=2 now x");
    for (int firing = 1; firing <= 2; firing++) {
        const struct wire_job *job = expect_job("a", 1);
        g_autofree char *meta =
            g_strdup_printf("{\"group\":\"u\",\"headers\":{\"X-A\":\"\\\"1\\\"\",\"X-B\":\"\"},"
                            "\"firing\":%d,\"max_attempts\":3*",
                            firing);
        require_match(job->meta, meta);
        work("OK", "ACK %ld", job->tag);
    }
    ask("OK *", "PUT q id=b now x");
    require_match(expect_job("b", 1)->meta,
                  "{\"group\":null,\"headers\":{},\"firing\":1,\"max_attempts\":25*");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_loop_test(tests, a_group_is_listed_counted_revived_and_purged, 0, ENDING_COUNT);
    tcase_add_test(tests, a_large_group_comes_in_time_order);
    tcase_add_loop_test(tests, a_group_spans_queues_in_the_order_of_their_names, 0, 2);
    tcase_add_test(tests, a_subscriber_can_ask_for_group_headers_and_firing);
}
