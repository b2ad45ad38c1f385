/* The wall clock steps, as when an operator or NTP sets it. */
#include "tests/daemon/scene.h"
#include "tests/support/fake_clock.h"

enum { HOUR_S = 3600, HOUR_MS = 3600000 };

static struct fake_clock wall;

static void begin_with_fake_clock(void)
{
    wall = fake_clock_create(FAKE_WALL_CLOCK);
    server.variables = wall.variables;
    scene_begin();
}

static void step_wall_clock(long seconds)
{
    fake_clock_step(&wall, seconds);
    ask("OK", "PING");
}

static void set_wall_clock(const char *time)
{
    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(time, NULL);
    step_wall_clock(g_date_time_to_unix(parsed) - wall_now_us() / US_PER_S - wall.offset_s);
}

START_TEST(a_step_forward_brings_absolute_times_and_no_delays)
{
    work("OK", "SUB q prefetch=9");
    long delay_ms = due_in(ask("OK *", "PUT q id=delay 10m x"));
    ask("OK *", "PUT q id=absolute @%ld x", wall_now_us() / US_PER_S + HOUR_S / 2);
    step_wall_clock(HOUR_S);
    expect_jobs("absolute");
    expect_no_job();
    for (int ending = ENDING_COUNT; ending >= 0; ending--) {
        if (ending < ENDING_COUNT)
            scene_restart(ending);
        expect_state("q", "delay", "waiting");
        ck_assert_int_lt(labs(member_number(producer->json, "due_ms") - delay_ms - HOUR_MS), 100);
    }
}
END_TEST

START_TEST(a_step_back_holds_absolute_times_and_no_delays)
{
    ask("OK *", "PUT q id=ready now x");
    int64_t sent_us = steady_now_us();
    ask("OK *", "PUT q id=absolute @%ldms x", wall_now_us() / US_PER_MS + 1000);
    ask("OK *", "PUT q id=delay 1s x");
    step_wall_clock(-HOUR_S);
    work("OK", "SUB q prefetch=9");
    expect_jobs("ready");
    await_state("q", "delay", "leased"); /* Asking keeps the daemon awake: see fake_clock.h. */
    ck_assert_int_ge(expect_job("delay", 1)->received_us - sent_us, US_PER_S);
    expect_no_job();
    step_wall_clock(HOUR_S);
    expect_jobs("absolute");
}
END_TEST

START_TEST(a_step_ends_no_lease)
{
    ask("OK *", "PUT q id=a now x");
    work("OK", "SUB q lease=10m");
    long tag = expect_job("a", 1)->tag;
    step_wall_clock(HOUR_S);
    expect_no_job();
    work("OK", "ACK %ld", tag);
}
END_TEST

START_TEST(a_step_while_the_daemon_is_down_hurries_no_delay)
{
    ask("OK *", "PUT q id=a 10m x");
    scene_go_down(_i);
    fake_clock_step(&wall, HOUR_S);
    scene_begin();
    expect_state("q", "a", "waiting");
}
END_TEST

START_TEST(a_job_that_went_out_stays_late_when_the_clock_goes_back)
{
    ask("OK *", "PUT q id=a @%ldms x", wall_now_us() / US_PER_MS + 20);
    work("OK", "SUB q");
    expect_job("a", 1);
    step_wall_clock(-HOUR_S);
    ask("OK *", "PUT other 1h x");
    scene_restart(CRASH);
    ask("OK late", "CANCEL q a");
}
END_TEST

static const char *const nights[][4] = {
    /* 02:30 does not come on 28 March, so 03:00 stands in. */
    {"2027-03-26T12:00:00Z", "2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z",
     "2027-03-29T00:30:00Z"},
    /* It comes twice on 31 October. */
    {"2027-10-29T12:00:00Z", "2027-10-30T00:30:00Z", "2027-10-31T00:30:00Z",
     "2027-11-01T01:30:00Z"},
};

START_TEST(cron_fires_once_each_night_across_a_change_of_clocks)
{
    set_wall_clock(nights[_i][0]);
    work("OK", "SUB q");
    ask("OK a *", "PUT q id=a cron=\"30 2 * * *\" tz=Europe/Berlin now x");
    for (size_t night = 1; night < G_N_ELEMENTS(nights[0]); night++) {
        expect_state("q", "a", "waiting");
        const char *due = member_string(producer->json, "due");
        ck_assert_msg(strncmp(due, nights[_i][night], strlen("2027-03-27T01:30:00")) == 0,
                      "expected %s, got %s", nights[_i][night], due);
        set_wall_clock(nights[_i][night]);
        expect_jobs("a");
    }
}
END_TEST

START_TEST(a_paused_cron_series_catches_up_once)
{
    set_wall_clock("2030-01-01T12:00:00Z");
    ask("OK a *", "PUT q id=a cron=@daily now x");
    ask("OK", "PAUSE q");
    work("OK", "SUB q");
    set_wall_clock("2030-01-09T12:00:00Z");
    ask("OK", "RESUME q");
    expect_jobs("a");
    expect_no_job();
    ask("OK *\"due\":\"2030-01-10T00:00:00*", "GET q a");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin_with_fake_clock, scene_end);
    tcase_add_test(tests, a_step_forward_brings_absolute_times_and_no_delays);
    tcase_add_test(tests, a_step_back_holds_absolute_times_and_no_delays);
    tcase_add_test(tests, a_step_ends_no_lease);
    tcase_add_loop_test(tests, a_step_while_the_daemon_is_down_hurries_no_delay, 0, ENDING_COUNT);
    tcase_add_test(tests, a_job_that_went_out_stays_late_when_the_clock_goes_back);
    tcase_add_loop_test(tests, cron_fires_once_each_night_across_a_change_of_clocks, 0,
                        G_N_ELEMENTS(nights));
    tcase_add_test(tests, a_paused_cron_series_catches_up_once);
}
