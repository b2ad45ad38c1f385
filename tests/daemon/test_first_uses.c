/* The uses that the project starts from, and the promises on time and order. */
#include "tests/daemon/scene.h"

START_TEST(the_shorter_delay_overtakes_and_neither_is_early)
{
    enum { ROUNDS = 20 };
    work("OK", "SUB q prefetch=2");
    int overtaken = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t sent_us = steady_now_us();
        wire_write(producer, TEXT("PUT q id=slow 5ms x\r\nPUT q id=quick 1ms x\r\n"));
        long slow_ms = due_in(wire_expect(producer, "OK slow *"));
        long quick_ms = due_in(wire_expect(producer, "OK quick *"));
        for (int i = 0; i < 2; i++) {
            const struct wire_job *job = wire_job(worker);
            bool quick = g_str_equal(job->id, "quick");
            ck_assert_int_ge(job->received_us - sent_us, quick ? 1000 : 5000);
            /* On a busy machine the daemon may lose 4 ms between the two commands. */
            if (i == 0 && quick_ms < slow_ms) {
                ck_assert(quick);
                overtaken++;
            }
            work("OK", "ACK %ld", job->tag);
        }
    }
    ck_assert_int_gt(overtaken, ROUNDS / 2);
}
END_TEST

START_TEST(jobs_of_one_delay_arrive_in_order_at_their_own_queues)
{
    enum { JOBS = 21, CANCELLED = 7 };
    int64_t sent_us = steady_now_us();
    ask_many(JOBS, "OK n*", "PUT orders id=n# 200ms 第#次");
    ask("OK m *", "PUT mail id=m 200ms 邮件");
    ask("OK", "CANCEL orders n%d", CANCELLED);
    if (_i < ENDING_COUNT)
        scene_restart(_i);

    work("OK", "SUB orders");
    ask("OK", "SUB mail");
    for (int i = 0; i < JOBS; i++) {
        if (i == CANCELLED)
            continue;
        g_autofree char *payload = g_strdup_printf("第%d次", i);
        const struct wire_job *job = wire_job(worker);
        ck_assert_str_eq(job->queue, "orders");
        ck_assert_str_eq(job->payload, payload);
        ck_assert_uint_eq(job->size, strlen(payload));
        ck_assert_int_ge(job->received_us - sent_us, 200000);
        work("OK", "ACK %ld", job->tag);
    }
    ck_assert_str_eq(wire_job(producer)->payload, "邮件");
    expect_no_job();
    expect_stats("", "waiting=0 ready=0 leased=1");
}
END_TEST

START_TEST(nothing_is_early_at_any_offset_within_a_second)
{
    enum { JOBS = 97, APART_US = 10300 };
    int64_t sent_us[JOBS];
    work("OK", "SUB q prefetch=%d", JOBS);
    for (int i = 0; i < JOBS; i++) {
        pass_time_until(i ? sent_us[0] + i * APART_US : 0);
        sent_us[i] = steady_now_us();
        wire_send(worker, "PUT q 1999ms x");
    }
    for (int i = 0; i < JOBS; i++)
        ck_assert_int_ge(wire_job(worker)->received_us - sent_us[i], 1999000);
}
END_TEST

START_TEST(an_absolute_time_is_not_early)
{
    work("OK", "SUB q");
    for (int i = 0; i < 20; i++) {
        int64_t due_us = wall_now_us() + 3000 + i * 37;
        long due_ms =
            due_in(ask("OK a *", "PUT q id=a @%ld.%06ld x", due_us / US_PER_S, due_us % US_PER_S));
        const struct wire_job *job = expect_job("a", 1);
        ck_assert_int_ge(wall_now_us(), due_us);
        ck_assert_int_eq(due_ms, due_us / US_PER_MS);
        ck_assert_int_eq(job->due_ms, due_ms);
        work("OK", "ACK %ld", job->tag);
    }
}
END_TEST

START_TEST(ties_go_in_the_order_of_their_puts)
{
    long due_ms = wall_now_us() / US_PER_MS + 100;
    for (const char *const *id = STRINGS("9", "10", "2"); *id; id++)
        ask("OK *", "PUT q id=%s @%ldms x", *id, due_ms);
    if (_i < ENDING_COUNT)
        scene_restart(_i);
    work("OK", "SUB q");
    expect_jobs("9 10 2");
}
END_TEST

START_TEST(past_times_keep_their_order)
{
    ask("OK c *", "PUT q id=c now x");
    ask("OK b 2000", "PUT q id=b @2 x");
    ask("OK a 1000", "PUT q id=a 1970-01-01T00:00:01Z x");
    work("OK", "SUB q");
    expect_jobs("a b c");
}
END_TEST

START_TEST(a_near_job_does_not_wait_behind_a_far_one)
{
    work("OK", "SUB q");
    ask("OK a *", "PUT q id=a 6h a");
    int64_t sent_us = steady_now_us();
    ask("OK b *", "PUT q id=b 50ms b");
    ck_assert_int_ge(expect_job("b", 1)->received_us - sent_us, 50000);
    expect_state("q", "a", "waiting");
}
END_TEST

START_TEST(time_that_passes_while_the_daemon_is_down_counts)
{
    long far_ms = due_in(ask("OK far *", "PUT q id=far 1h x"));
    long near_ms = due_in(ask("OK near *", "PUT q id=near 300ms x"));
    int64_t answered_us = steady_now_us();
    scene_go_down(_i);
    pass_time_until(answered_us + 300000);
    scene_begin();
    expect_state("q", "near", "ready");
    ck_assert_int_eq(member_number(wire_json(producer, "GET q far"), "due_ms"), far_ms);
    work("OK", "SUB q");
    ck_assert_int_eq(expect_job("near", 1)->due_ms, near_ms);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, the_shorter_delay_overtakes_and_neither_is_early);
    tcase_add_loop_test(tests, jobs_of_one_delay_arrive_in_order_at_their_own_queues, 0,
                        ENDING_COUNT + 1);
    tcase_add_test(tests, nothing_is_early_at_any_offset_within_a_second);
    tcase_add_test(tests, an_absolute_time_is_not_early);
    tcase_add_loop_test(tests, ties_go_in_the_order_of_their_puts, 0, ENDING_COUNT + 1);
    tcase_add_test(tests, past_times_keep_their_order);
    tcase_add_test(tests, a_near_job_does_not_wait_behind_a_far_one);
    tcase_add_loop_test(tests, time_that_passes_while_the_daemon_is_down_counts, 0, ENDING_COUNT);
}
