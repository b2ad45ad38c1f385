/* every= and cron=. Those that need days to pass are in test_clocks.c. */
#include "tests/daemon/scene.h"

enum { HOUR_MS = 3600000 };

static long next_firing_ms(void)
{
    expect_state("q", "a", "waiting");
    return member_number(producer->json, "due_ms");
}

START_TEST(every_never_drifts_and_cancel_ends_it)
{
    work("OK", "SUB q prefetch=9");
    long start_ms = due_in(ask("OK a *", "PUT q id=a every=20ms 10ms tick"));
    long previous_ms = start_ms - 1;
    for (int i = 0; i < 10; i++) {
        const struct wire_job *job = expect_job("a", 1);
        ck_assert_int_ge(wall_now_us() / US_PER_MS, job->due_ms);
        ck_assert_int_gt(job->due_ms, previous_ms);
        ck_assert_int_eq((job->due_ms - start_ms) % 20, 0);
        ck_assert_str_eq(job->payload, "tick");
        previous_ms = job->due_ms;
        work("OK", "ACK %ld", job->tag);
    }
    long tag = expect_job("a", 1)->tag;
    /* Firings never overlap, though the next is due and the worker has room. */
    expect_no_job();
    ask("OK late", "CANCEL q a");
    work("OK", "ACK %ld", tag);
    expect_no_job();
    ask("NOT_FOUND*", "GET q a");
}
END_TEST

START_TEST(missed_firings_make_one_catch_up)
{
    long start_ms = wall_now_us() / US_PER_MS - 10 * HOUR_MS - HOUR_MS / 2;
    ask("OK a *", "PUT q id=a every=1h @%ldms x", start_ms);
    scene_restart(_i);
    work("OK", "SUB q");
    expect_jobs("a");
    expect_no_job();
    scene_restart(_i);
    ck_assert_int_eq(next_firing_ms(), start_ms + 11 * HOUR_MS);
    ck_assert_str_eq(member_string(producer->json, "every"), "1h");
}
END_TEST

START_TEST(a_firing_out_of_attempts_is_recorded_and_the_series_goes_on)
{
    long start_ms = due_in(ask("OK a *", "PUT q id=a every=1h attempts=2 now x"));
    work("OK", "SUB q");
    work("OK", "NACK %ld 3ms", expect_job("a", 1)->tag);
    work("OK", "NACK %ld reason=broken", expect_job("a", 2)->tag);
    scene_restart(CRASH);
    ck_assert_int_eq(next_firing_ms(), start_ms + HOUR_MS);
    require_match(member_string(producer->json, "last_error"), "*broken*");
    ck_assert_int_eq(member_number(producer->json, "attempts"), 0);
}
END_TEST

START_TEST(an_expired_firing_does_not_end_the_series)
{
    long start_ms = due_in(ask("OK a *", "PUT q id=a every=1h expires=5ms now x"));
    wire_await(producer, "*\"expired\":1,*", "STATS q");
    ck_assert_int_eq(next_firing_ms(), start_ms + HOUR_MS);
}
END_TEST

START_TEST(replace_changes_a_series)
{
    ask("OK a *", "PUT q id=a every=1h 1h x");
    ask("EXISTS a *", "PUT q id=a every=2h now x");
    long start_ms = due_in(ask("OK a * replaced", "PUT q id=a if-exists=replace every=2h now x"));
    work("OK", "SUB q");
    expect_jobs("a");
    ck_assert_int_eq(next_firing_ms(), start_ms + 2 * HOUR_MS);
    ask("OK a * replaced late", "PUT q id=a if-exists=replace now once");
    expect_jobs("a");
    ask("NOT_FOUND*", "GET q a");
}
END_TEST

START_TEST(cron_and_local_times_follow_their_zone)
{
    ask("OK local 4102448400000", "PUT q id=local tz=Asia/Shanghai 2100-01-01T09:00 x");
    ask("OK utc 4102477200000", "PUT q id=utc cron=\"0 9 * * *\" 2100-01-01T00:00Z x");
    ask("OK named 4102448400000", "PUT q id=named \"2100-01-01 09:00[Asia/Shanghai]\" PT5M x");
    ask("OK {*\"payload\":\"PT5M x\"*", "GET q named");
    ask("OK clock *", "PUT q id=clock tz=Asia/Shanghai \"tomorrow 9pm\" 5ns");
    ask("OK {*T13:00:00Z*\"payload\":\"5ns\"*", "GET q clock");
    ask("OK inside 4102502400000",
        "PUT q id=inside cron=\"CRON_TZ=Asia/Shanghai 0 0 0 * * ?\" 2100-01-01T09:00 x");
    ask("OK {*\"cron\":\"0 0 0 * * ?\",\"tz\":\"Asia/Shanghai\"*", "GET q inside");
    ask("OK daily 4102502400000", "PUT q id=daily cron=@daily tz=Asia/Shanghai 2100-01-01T09:00 x");
    /* 1 January 2100 is a Friday. */
    ask("OK a 4102707600000",
        "PUT q id=a cron=\"0 9 * jan mon-wed\" tz=Asia/Shanghai 2100-01-01T00:00 x");
    scene_restart(CRASH);
    ck_assert_int_eq(next_firing_ms(), 4102707600000);
    ck_assert_str_eq(member_string(producer->json, "cron"), "0 9 * jan mon-wed");
    ck_assert_str_eq(member_string(producer->json, "tz"), "Asia/Shanghai");
}
END_TEST

START_TEST(a_series_that_makes_no_sense_is_refused)
{
    ask("ERR *never*", "PUT q cron=\"0 0 30 2 *\" now x");
    ask("ERR *", "PUT q cron=\"61 * * * *\" now x");
    ask("ERR *Europe/Berln*", "PUT q cron=@daily tz=Europe/Berln now x");
    ask("ERR *", "PUT q every=1d tz=Europe/Berlin now x");
    ask("ERR *", "PUT q every=1d cron=@daily now x");
    ask("ERR *", "PUT q every=0s now x");
    expect_stats("", "put=0 queues=0");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, every_never_drifts_and_cancel_ends_it);
    tcase_add_loop_test(tests, missed_firings_make_one_catch_up, 0, ENDING_COUNT);
    tcase_add_test(tests, a_firing_out_of_attempts_is_recorded_and_the_series_goes_on);
    tcase_add_test(tests, an_expired_firing_does_not_end_the_series);
    tcase_add_test(tests, replace_changes_a_series);
    tcase_add_test(tests, cron_and_local_times_follow_their_zone);
    tcase_add_test(tests, a_series_that_makes_no_sense_is_refused);
}
