/* QUEUE, and what its settings do. */
#include "tests/daemon/scene.h"

#define DEFAULTS                                                                                   \
    "OK "                                                                                          \
    "{\"attempts\":25,\"backoff\":\"1s\",\"max-backoff\":\"6h\",\"rate\":null,"                    \
    "\"concurrency\":null,\"group-concurrency\":null,\"group-rate\":null,\"priority\":0,"          \
    "\"expires\":null,"                                                                            \
    "\"retain\":null,\"restart-grace\":null,\"on-dead\":null,\"url\":null,\"endpoint\":null,"      \
    "\"paused\":false}"
#define CHANGED                                                                                    \
    "OK "                                                                                          \
    "{\"attempts\":3,\"backoff\":\"2s\",\"max-backoff\":\"1h\",\"rate\":\"5/"                      \
    "m\",*\"expires\":\"10m\",\"retain\":\"1d\",\"restart-grace\":\"30s\",*"

START_TEST(settings_are_stored_and_an_empty_value_restores_the_default)
{
    ask(DEFAULTS, "QUEUE q");
    ask("OK *", "QUEUE q attempts=3 backoff=2s max-backoff=1h");
    ask(CHANGED, "QUEUE q rate=5/m expires=10m retain=1d restart-grace=30s");
    ask("ERR *", "QUEUE q attempts=9 rate=often");
    scene_restart(_i);
    ask(CHANGED, "QUEUE q");
    ask(DEFAULTS, "QUEUE other");
    ask(DEFAULTS, "QUEUE q attempts= backoff= max-backoff= rate= expires= retain= restart-grace=");
    scene_restart(_i);
    ask(DEFAULTS, "QUEUE q");
}
END_TEST

/* Arrivals can bunch on the way, so each is measured from a moment before the first. */
static void expect_spaced_jobs(int64_t start_us, int count, int64_t apart_us)
{
    for (int i = 0; i < count; i++)
        ck_assert_int_ge(wire_job(worker)->received_us - start_us, i * apart_us);
}

START_TEST(rate_spaces_deliveries_with_no_burst_after_a_pause)
{
    ask("OK *", "QUEUE q rate=50/s");
    work("OK", "SUB q prefetch=99");
    int64_t start_us = steady_now_us();
    for (int i = 0; i < 8; i++)
        wire_send(worker, "PUT q now x");
    expect_spaced_jobs(start_us, 8, 20000);

    ask("OK", "PAUSE q");
    ask_many(8, "OK *", "PUT q now x");
    pass_time_until(steady_now_us() + 200000);
    start_us = steady_now_us();
    wire_send(worker, "RESUME q");
    expect_spaced_jobs(start_us, 8, 20000);
}
END_TEST

START_TEST(rate_holds_across_a_restart_and_yields_to_a_new_one)
{
    ask("OK *", "QUEUE q rate=1/h");
    ask_many(3, "OK *", "PUT q id=j# now x");
    work("OK", "SUB q prefetch=9");
    expect_jobs("j0");
    expect_no_job();
    scene_restart(_i);
    work("OK", "SUB q prefetch=9");
    expect_no_job();
    ask("OK *", "QUEUE q rate=");
    expect_jobs("j1 j2");
}
END_TEST

START_TEST(expiry_counts_from_the_due_time_or_the_put)
{
    ask("OK *", "QUEUE q expires=1s");
    work("OK", "SUB q");
    ask("OK *", "PUT q id=past @1 x");
    expect_jobs("past");
    ask("OK *", "PUT q id=later 1100ms x");
    expect_jobs("later");
}
END_TEST

START_TEST(expired_jobs_go_with_no_subscriber_to_ask_for_them)
{
    ask("OK *", "QUEUE q expires=30ms");
    ask("OK *", "PUT q id=patient expires=1h now x");
    ask_many(5000, "OK *", "PUT q now x");
    ask("OK *", "PUT plain id=a now x");
    ask("OK *", "PUT plain id=own expires=30ms now x");
    wire_await(producer, "*\"expired\":5001,*", "STATS");
    expect_page("LIST plain", "a");
    scene_restart(CRASH);
    work("OK", "SUB q prefetch=9");
    expect_jobs("patient");
    expect_no_job();
}
END_TEST

START_TEST(a_new_expiry_reaches_the_jobs_that_are_there)
{
    ask("OK *", "PUT q id=a now x");
    ask("OK *", "QUEUE q expires=10ms");
    wire_await(producer, "NOT_FOUND*", "GET q a");
    ask("OK *", "QUEUE q expires=");
    scene_restart(CRASH);
    ask("NOT_FOUND*", "GET q a");
}
END_TEST

START_TEST(expiry_lets_a_delivery_finish_but_starts_no_retry)
{
    work("OK", "SUB q");
    ask("OK *", "PUT q id=a expires=1s now x");
    const struct wire_job *job = expect_job("a", 1);
    pass_time_until(job->received_us + US_PER_S);
    expect_state("q", "a", "leased");
    work("OK", "NACK %ld now", job->tag);
    expect_no_job();
    expect_stats("q", "waiting=0 ready=0 dead=0 expired=1");
}
END_TEST

START_TEST(retain_remembers_how_each_job_ended)
{
    const char *const *endings = STRINGS("done", "cancelled", "expired", "purged");
    ask("OK *", "QUEUE q retain=1h");
    ask("OK *", "PUT q id=expired expires=1ms now x");
    await_state("q", "expired", "expired");
    ask("OK *", "PUT q id=done now x");
    ask("OK *", "PUT q id=cancelled 1h x");
    ask("OK *", "PUT q id=purged 1h x");
    work("OK", "SUB q");
    expect_jobs("done");
    ask("OK", "CANCEL q cancelled");
    ask("OK 1", "PURGE q");
    scene_restart(_i);

    for (const char *const *ending = endings; *ending; ending++) {
        expect_state("q", *ending, *ending);
        require_match(member_string(producer->json, "ended_at"), "2*-*-*T*Z");
        g_autofree char *list = g_strdup_printf("LIST q state=%s", *ending);
        expect_page(list, *ending);
        g_autofree char *exists = g_strdup_printf("EXISTS %s * %s", *ending, *ending);
        ask(exists, "PUT q id=%s now again", *ending);
        ask("NOT_FOUND*", "CANCEL q %s", *ending);
        ask("NOT_FOUND*", "MOVE q %s now", *ending);
    }
    expect_stats("q", "waiting=0 ready=0 retained=4");
    ask("OK done *", "PUT q id=done if-exists=replace 1h again");
    expect_stats("q", "waiting=1 retained=3");
}
END_TEST

START_TEST(what_is_retained_is_forgotten_in_time)
{
    ask("OK *", "QUEUE q retain=80ms");
    ask("OK *", "PUT q id=a 1h x");
    int64_t cancelled_us = steady_now_us();
    ask("OK", "CANCEL q a");
    wire_await(producer, "NOT_FOUND*", "GET q a");
    ck_assert_int_ge(steady_now_us() - cancelled_us, 80000);
    ask("OK a *", "PUT q id=a 1h y");
}
END_TEST

START_TEST(restart_grace_holds_deliveries_after_a_start)
{
    ask("OK *", "QUEUE brief restart-grace=400ms");
    ask("OK *", "QUEUE long restart-grace=1h");
    ask("OK *", "PUT long id=held now x");
    ask("OK *", "PUT brief id=a now x");
    scene_go_down(_i);
    int64_t started_us = steady_now_us();
    scene_begin();
    work("OK", "SUB * prefetch=9");
    ck_assert_int_ge(expect_job("a", 1)->received_us - started_us, 400000);
    expect_no_job();
    ask("OK *", "QUEUE long restart-grace=");
    expect_job("held", 1);
}
END_TEST

START_TEST(a_slow_rate_keeps_its_place_over_a_restart)
{
    ask("OK *", "QUEUE unused rate=1/d");
    ask("OK *", "QUEUE used rate=1/d");
    ask("OK *", "PUT used id=a now x");
    work("OK", "SUB used");
    expect_jobs("a");
    ask("OK *", "PUT used id=b now x");
    ask("OK *", "PUT unused id=c 10ms x");
    scene_restart(CRASH);
    work("OK", "SUB u* prefetch=2");
    expect_jobs("c");
    expect_no_job();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_loop_test(tests, settings_are_stored_and_an_empty_value_restores_the_default, 0,
                        ENDING_COUNT);
    tcase_add_test(tests, rate_spaces_deliveries_with_no_burst_after_a_pause);
    tcase_add_loop_test(tests, rate_holds_across_a_restart_and_yields_to_a_new_one, 0,
                        ENDING_COUNT);
    tcase_add_test(tests, expiry_counts_from_the_due_time_or_the_put);
    tcase_add_test(tests, expired_jobs_go_with_no_subscriber_to_ask_for_them);
    tcase_add_test(tests, a_new_expiry_reaches_the_jobs_that_are_there);
    tcase_add_test(tests, expiry_lets_a_delivery_finish_but_starts_no_retry);
    tcase_add_loop_test(tests, retain_remembers_how_each_job_ended, 0, ENDING_COUNT);
    tcase_add_test(tests, what_is_retained_is_forgotten_in_time);
    tcase_add_loop_test(tests, restart_grace_holds_deliveries_after_a_start, 0, ENDING_COUNT);
    tcase_add_test(tests, a_slow_rate_keeps_its_place_over_a_restart);
}
