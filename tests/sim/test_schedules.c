/* Series that end, fall behind or are changed. The clock starts at midnight of 1 January 2027. */

#include "tests/sim/script.h"

static const char *const each_minute[] = {"every=1m", "cron=\"* * * * *\""};
#define ONE_AM "2027-01-01T01:00Z"

/* Acknowledge whatever comes, until nothing does. */
static int count_firings(void)
{
    int count = 0;
    for (host_check_quiet(); worker->tags->len; count++)
        answer_all("ACK %llu");
    g_ptr_array_set_size(jobs, 0);
    return count;
}

START_TEST(a_series_ends_after_its_count_which_a_restart_keeps)
{
    ask("OK *", "PUT q id=s %s count=3 " ONE_AM " x", each_minute[_i]);
    ask("OK {*\"count\":3,\"next_firings\":[\"2027-01-01T01:01:00Z\",\"2027-01-01T01:02:00Z\"]*",
        "GET q s");
    for (int firing = 0; firing < 3; firing++) {
        reboot();
        host_pass_time(HOUR_US);
        subscribe("");
        ck_assert_int_eq(count_firings(), 1);
    }
    ask("NOT_FOUND", "GET q s");
}
END_TEST

START_TEST(until_is_the_last_slot_whatever_the_jitter)
{
    ask("OK *", "QUEUE q retain=1d");
    ask("OK *", "PUT q id=s %s missed=all jitter=1h until=2027-01-01T01:04Z " ONE_AM " x",
        each_minute[_i]);
    host_pass_time(3 * HOUR_US);
    subscribe("");
    ck_assert_int_eq(count_firings(), 5);
    ask("OK {*\"state\":\"done\"*\"fired\":5,*", "GET q s");
    ask("ERR range *would end before*", "PUT q %s until=" ONE_AM " 1h x", each_minute[_i]);
}
END_TEST

START_TEST(a_last_firing_that_fails_is_kept_as_dead)
{
    ask("OK *", "PUT q id=s every=1s count=1 attempts=2 backoff=1m,1m now x");
    subscribe("");
    expect_jobs_after(0, "s ");
    answer_all("NACK %llu");
    expect_jobs_after(MINUTE_US, "s ");
    answer_all("NACK %llu");
    ask("OK 1", "REVIVE q s");
    ck_assert_int_eq(count_firings(), 1);
    ask("NOT_FOUND", "GET q s");
}
END_TEST

START_TEST(missed_all_makes_up_for_the_last_thousand)
{
    ask("OK *", "PUT q id=s %s missed=all " ONE_AM " x", each_minute[_i]);
    host_pass_time(HOUR_US + 1500 * MINUTE_US + US_PER_S);
    subscribe("");
    ck_assert_int_eq(count_firings(), 1 + 1000);
    ask("OK {*\"skipped_firings\":500,*", "STATS q");
}
END_TEST

START_TEST(missed_all_lets_a_retry_pass_the_next_time)
{
    ask("OK *", "PUT q id=s every=1m missed=all now x");
    subscribe("");
    expect_jobs_after(0, "s ");
    answer_all("NACK %llu 150s");
    host_pass_time(151 * US_PER_S);
    ck_assert_int_eq(count_firings(), 3);
}
END_TEST

START_TEST(missed_skip_drops_what_has_not_started_within_a_minute)
{
    host_pass_time(10 * MINUTE_US);
    ask("OK s 1798765200000", "PUT q id=s every=1h missed=skip count=2 2026-12-31T01:00Z x");
    host_pass_time(50 * MINUTE_US);
    ask("OK {*\"state\":\"ready\"*", "GET q s");
    host_pass_time(2 * HOUR_US + 30 * US_PER_S);
    subscribe("lease=1h");
    expect_jobs_after(0, "s ");
    ask("OK {*\"failed_firings\":0,\"skipped_firings\":2,*", "STATS q");
    /* It has started, so a crash does not make it missed. */
    host_pass_time(10 * MINUTE_US);
    reboot();
    subscribe("");
    ck_assert_int_eq(count_firings(), 1);
    ask("OK {*\"fired\":1,*", "GET q s");
}
END_TEST

START_TEST(registering_with_update_keeps_the_phase_and_the_count)
{
    ask("OK *", "PUT q id=s if-exists=update every=1h count=5 attempts=3 " ONE_AM " old");
    subscribe("");
    host_pass_time(HOUR_US + 10 * MINUTE_US);
    ck_assert_int_eq(count_firings(), 1);
    ask("OK s 1798768800000 replaced late", "PUT q id=s if-exists=update every=1h count=3 now new");
    ask("OK "
        "{*\"fired\":1,\"every\":\"1h\",\"count\":3,\"next_firings\":[\"2027-01-01T03:00:00Z\"],"
        "\"payload\":\"new\"}",
        "GET q s");
    ask("OK s 1798779600000 replaced late",
        "PUT q id=s if-exists=update every=2h 2027-01-01T05:00Z x");
}
END_TEST

START_TEST(update_changes_a_schedule_from_the_pending_firing_on)
{
    model.is_listening = false;
    ask("OK *", "PUT q id=s " ONE_AM " x");
    ask("OK s 1798765200000", "UPDATE q s every=90m count=2");
    ask("OK {*\"next_firings\":[\"2027-01-01T02:30:00Z\"]*", "GET q s");
    ask("OK s 1798765200000", "UPDATE q s cron=\"0 9 * * *\" tz=Asia/Tokyo");
    ask("OK {*null,\"cron\":*\"next_firings\":[\"2027-01-02T00:00:00Z\"]*", "GET q s");
    ask("ERR range *would end before*", "UPDATE q s until=2027-01-01T00:30Z");
    ask("OK s 1798765200000", "UPDATE q s cron=");
    ask("OK {*\"last_error\":null,\"payload\":\"x\"}", "GET q s");
    ask("ERR syntax count= is only for*", "UPDATE q s count=2");
}
END_TEST

START_TEST(new_jitter_does_not_fire_a_slot_twice)
{
    model.is_listening = false;
    ask("OK *", "PUT q id=s cron=\"0 1 * * *\" now x");
    ask("OK s 1798765200000", "UPDATE q s jitter=10m");
    ask("OK {*\"next_firings\":[\"2027-01-02T01:0*", "GET q s");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, script_begin, script_end);
    tcase_add_loop_test(tests, a_series_ends_after_its_count_which_a_restart_keeps, 0, 2);
    tcase_add_loop_test(tests, until_is_the_last_slot_whatever_the_jitter, 0, 2);
    tcase_add_test(tests, a_last_firing_that_fails_is_kept_as_dead);
    tcase_add_loop_test(tests, missed_all_makes_up_for_the_last_thousand, 0, 2);
    tcase_add_test(tests, missed_all_lets_a_retry_pass_the_next_time);
    tcase_add_test(tests, missed_skip_drops_what_has_not_started_within_a_minute);
    tcase_add_test(tests, registering_with_update_keeps_the_phase_and_the_count);
    tcase_add_test(tests, update_changes_a_schedule_from_the_pending_firing_on);
    tcase_add_test(tests, new_jitter_does_not_fire_a_slot_twice);
}
