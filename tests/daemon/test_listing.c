/* LIST, QUEUES and STATS. */
#include "tests/daemon/scene.h"
#include "tests/support/dice.h"

#include <stdlib.h>

START_TEST(list_is_soonest_first_and_filters)
{
    expect_page("LIST q", "");
    put_dead_job("q", "a-dead");
    ask("OK *", "PUT q id=b-year 365d x");
    ask("OK *", "PUT q id=a-day @%ld x", wall_now_us() / US_PER_S + 86400);
    ask("OK *", "PUT q id=b-hour 1h x");
    ask("OK *", "PUT q id=a-ready now x");
    ask("OK *", "PUT q id=b-leased @2 x");
    ask("OK *", "PUT other id=a-other 1h x");
    work("OK", "SUB q");
    expect_job("b-leased", 1);

    expect_page("LIST q", "a-dead b-leased a-ready b-hour a-day b-year");
    ck_assert_ptr_null(next_cursor());
    expect_page("LIST q state=waiting", "b-hour a-day b-year");
    expect_page("LIST q state=ready", "a-ready");
    expect_page("LIST q state=leased", "b-leased");
    expect_page("LIST q state=dead", "a-dead");
    expect_page("LIST q prefix=a-", "a-dead a-ready a-day");
    expect_page("LIST q prefix=b- state=waiting limit=1", "b-hour");
    g_autofree char *rest =
        g_strdup_printf("LIST q prefix=b- state=waiting after=%s", next_cursor());
    expect_page(rest, "b-year");
    ask("ERR *", "LIST q after=nonsense");
    ask("ERR *", "LIST q limit=0");
}
END_TEST

START_TEST(a_page_holds_100_unless_told)
{
    ask_many(250, "OK *", "PUT q @4000000000 x");
    ck_assert_uint_eq(json_array_size(json_object_get(wire_json(producer, "LIST q"), "jobs")), 100);
    const char *cursor = next_cursor();
    scene_restart(CRASH);
    const json_t *rest = wire_json(producer, "LIST q limit=1000 after=%s", cursor);
    ck_assert_uint_eq(json_array_size(json_object_get(rest, "jobs")), 150);
}
END_TEST

/* Both clocks, ties, the past, and times that come while a walk goes on. */
static void send_put_at_some_time(struct dice *dice, const char *prefix, long number)
{
    const char *const times[][2] = {{"", "ms"}, {"", "s"}, {"", "d"}, {"@", ""}, {"@4000000", ""}};
    long kind = dice_below(dice, G_N_ELEMENTS(times));
    wire_send(producer, "PUT q id=%s%ld if-exists=replace %s%ld%s x", prefix, number,
              times[kind][0], 100 + dice_below(dice, 300), times[kind][1]);
}

static void change_the_passers_by(struct dice *dice)
{
    enum { CHANGES = 30, PASSERS_BY = 500 };
    for (int i = 0; i < CHANGES; i++) {
        long number = dice_below(dice, PASSERS_BY);
        if (i % 3 == 0)
            wire_send(producer, "CANCEL q passing%ld", number);
        else if (i % 3 == 1)
            wire_send(producer, "MOVE q passing%ld %lds", number, dice_below(dice, 400));
        else
            send_put_at_some_time(dice, "passing", number);
    }
    for (int i = 0; i < CHANGES; i++)
        wire_expect(producer, "*");
}

START_TEST(a_walk_shows_each_job_that_stays_exactly_once)
{
    enum { STAYING = 3000 };
    struct dice dice = dice_seeded(4);
    for (int i = 0; i < STAYING; i++)
        send_put_at_some_time(&dice, "staying", i);
    for (int i = 0; i < STAYING; i++)
        wire_expect(producer, "OK *");
    work("OK", "SUB q prefetch=700");

    int shown[STAYING] = {0};
    long previous_ms = 0;
    for (wire_json(producer, "LIST q limit=1");;) {
        const json_t *jobs = json_object_get(producer->json, "jobs");
        for (size_t i = 0; i < json_array_size(jobs); i++) {
            const json_t *job = json_array_get(jobs, i);
            const char *id = member_string(job, "id");
            require(member_number(job, "due_ms") >= previous_ms, "%s is out of order", id);
            previous_ms = member_number(job, "due_ms");
            if (g_str_has_prefix(id, "staying"))
                shown[strtol(id + strlen("staying"), NULL, 10)]++;
        }
        const char *cursor = next_cursor();
        if (!cursor)
            break;
        change_the_passers_by(&dice);
        for (int i = 0; i < 20 && wire_job_by(worker, 0); i++)
            work("OK", "RELEASE %ld", worker->job->tag);
        wire_json(producer, "LIST q limit=%ld after=%s", 1 + dice_below(&dice, 120), cursor);
    }
    for (int i = 0; i < STAYING; i++)
        require(shown[i] == 1, "staying%d was shown %d times", i, shown[i]);
}
END_TEST

START_TEST(a_queue_exists_while_it_has_jobs_settings_or_subscribers)
{
    ask("OK *", "PUT with-job id=a 1h x");
    ask("OK *", "QUEUE with-setting attempts=3");
    ask("OK", "PAUSE paused");
    work("OK", "SUB with-subscriber");
    for (const char *const *verb = STRINGS("QUEUE", "STATS", "LIST", "PURGE", "REVIVE", "RESUME");
         *verb; verb++)
        ask("OK*", "%s looked-at", *verb);
    expect_page("QUEUES", "paused with-job with-setting with-subscriber");
    expect_page("QUEUES prefix=with-s", "with-setting with-subscriber");
    ask("OK "
        "{\"queues\":[{\"name\":\"with-job\",\"waiting\":1,\"ready\":0,\"leased\":0,\"dead\":0,"
        "\"subscribers\":0,\"paused\":false,\"status\":\"idle\",*}],\"next\":null}",
        "QUEUES prefix=with-j");

    ask("OK", "CANCEL with-job a");
    ask("OK *", "QUEUE with-setting attempts=");
    ask("OK", "RESUME paused");
    work("OK", "UNSUB with-subscriber");
    expect_page("QUEUES", "");
}
END_TEST

START_TEST(a_hundred_thousand_queues)
{
    enum { QUEUES = 100000 };
    ask_many(QUEUES, "OK *", "PUT q# 30d x");
    work("OK", "SUB q*");
    ask("OK *", "PUT q77777 id=a 1ms x");
    expect_jobs("a");
    expect_stats("", "queues=100000 waiting=100000");
    expect_page("QUEUES prefix=q9999 limit=4", "q9999 q99990 q99991 q99992");
    g_autofree char *rest = g_strdup_printf("QUEUES prefix=q9999 after=%s", next_cursor());
    ask("OK 1", "PURGE q99992");
    expect_page(rest, "q99993 q99994 q99995 q99996 q99997 q99998 q99999");
    ck_assert_ptr_null(next_cursor());
    expect_daemon_to_sleep(100000);
}
END_TEST

START_TEST(stats_tell_how_things_stand)
{
    ask("OK *\"next_due_ms\":null*\"oldest_ready_age_ms\":null*", "STATS");
    put_dead_job("q", "dead");
    ask("OK *", "PUT q id=far @4000000000 x");
    ask("OK *", "PUT other @3900000000 x");
    ask("OK *", "PUT q id=gone 1h x");
    ask("OK", "CANCEL q gone");
    /* A back-dated job has waited only since its PUT. */
    ask_many(3, "OK *", "PUT q id=j# @5 x");
    int64_t put_us = steady_now_us();
    pass_time_until(put_us + 50000);
    work("OK", "SUB q");
    expect_jobs("j0");
    expect_job("j1", 1);

    expect_stats("q", "waiting=1 ready=1 leased=1 dead=1 subscribers=1 put=6 delivered=3 acked=1 "
                      "cancelled=1 expired=0 next_due_ms=4000000000000");
    ck_assert_int_ge(member_number(producer->json, "oldest_ready_age_ms"), 49);
    ck_assert_int_lt(member_number(producer->json, "oldest_ready_age_ms"), PATIENCE_US / US_PER_MS);
    /* In a cluster, another node's count is as old as its last heartbeat. */
    wire_await(producer, "*\"connections\":2,*", "STATS");
    expect_stats("", "waiting=2 put=7 queues=2 next_due_ms=3900000000000");
    for (const char *const *name = STRINGS("journal_bytes", "live_bytes", "memory_bytes", "syncs",
                                           "sync_p99_us", "lateness_p99_us", "lateness_max_us");
         *name; name++)
        ck_assert_msg(member_number(producer->json, *name) > 0, "%s: %s", *name, producer->reply);
}
END_TEST

START_TEST(the_timeline_counts_waiting_jobs_by_when_they_fall_due)
{
    ask_many(500, "OK *", "PUT q 30m x");
    ask_many(300, "OK *", "PUT q 150m x");
    ask("OK *", "PUT q now x");
    ask("OK *", "PUT q 5h x");
    ask("OK *", "PUT r @%ld x", (long)time(NULL) + 5400);
    ask("OK {*\"bucket_ms\":3600000,\"counts\":[500,0,300,0]}", "TIMELINE q span=4h buckets=4");
    ask("OK {*\"counts\":[500,1,300,0]}", "TIMELINE span=4h buckets=4");
    ask("OK {*\"counts\":[0]}", "TIMELINE none buckets=1");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, list_is_soonest_first_and_filters);
    tcase_add_test(tests, a_page_holds_100_unless_told);
    tcase_add_test(tests, a_walk_shows_each_job_that_stays_exactly_once);
    tcase_add_test(tests, a_queue_exists_while_it_has_jobs_settings_or_subscribers);
    tcase_add_test(tests, a_hundred_thousand_queues);
    tcase_add_test(tests, stats_tell_how_things_stand);
    tcase_add_test(tests, the_timeline_counts_waiting_jobs_by_when_they_fall_due);
}
