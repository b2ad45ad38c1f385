/* Limits on deliveries, priorities and jitter, on the simulator's exact clock. */

#include "tests/sim/script.h"

/* Each word is a job for now: its id starts with the digit of its group, or with a letter. */
static void put_jobs(const char *ids)
{
    g_auto(GStrv) words = g_strsplit(ids, " ", 0);
    for (char **id = words; *id; id++)
        if (g_ascii_isdigit(**id))
            ask("OK *", "PUT q id=%s group=g%c now x", *id, **id);
        else
            ask("OK *", "PUT q id=%s now x", *id);
}

START_TEST(a_group_alone_changes_no_order)
{
    put_jobs("1a 1b 2a x 1c");
    subscribe("prefetch=9");
    expect_jobs_after(0, "1a 1b 2a x 1c ");
}
END_TEST

START_TEST(groups_take_turns_and_those_with_none_are_one_more)
{
    if (_i)
        ask("OK *", "QUEUE q group-concurrency=3");
    put_jobs("1a 1b 1c 1d 2a 2b v w x y z");
    ask("OK *", "QUEUE q group-concurrency=3");
    subscribe("prefetch=99");
    expect_jobs_after(0, "1a 2a v 1b 2b w 1c x y z ");
    answer_all("ACK %llu");
    expect_jobs_after(0, "1d ");
}
END_TEST

START_TEST(a_firing_holds_its_group_through_retries_releases_and_restarts)
{
    ask("OK *", "QUEUE q group-concurrency=1 backoff=1m max-backoff=1m");
    put_jobs("1a 1b");
    subscribe("prefetch=9");
    expect_jobs_after(0, "1a ");
    answer_all(_i ? "RELEASE %llu delay=1m" : "NACK %llu");
    compact_all();
    reboot();
    subscribe("prefetch=9");
    put_jobs("2a");
    expect_jobs_after(0, "2a ");
    answer_all("ACK %llu");
    expect_jobs_after(MINUTE_US + 1, "1a ");
    answer_all("NACK %llu dead");
    expect_jobs_after(0, "1b ");
    put_jobs("1c");
    ask("OK 1", "REVIVE q 1a");
    answer_all("ACK %llu");
    expect_jobs_after(0, "1c ");
    answer_all("ACK %llu");
    expect_jobs_after(1, "1a ");
}
END_TEST

START_TEST(a_job_put_for_an_earlier_time_waits_for_the_leased_one_even_after_a_crash)
{
    ask("OK *", "QUEUE q group-concurrency=1");
    put_jobs("1a");
    subscribe("");
    expect_jobs_after(0, "1a ");
    ask("OK *", "PUT q id=early group=g1 @1700000000 x");
    reboot();
    subscribe("prefetch=9");
    expect_jobs_after(0, "1a ");
}
END_TEST

START_TEST(a_stale_lease_holds_its_group)
{
    ask("OK *", "QUEUE q group-concurrency=1");
    put_jobs("1a 1b");
    subscribe("prefetch=9");
    expect_jobs_after(0, "1a ");
    ask("OK*late", "%s",
        (const char *[]){"CANCEL q 1a", "MOVE q 1a 1h", "PUT q id=1a if-exists=replace 1h x"}[_i]);
    expect_jobs_after(US_PER_S, "");
    answer_all("ACK %llu");
    expect_jobs_after(0, "1b ");
}
END_TEST

START_TEST(a_higher_limit_takes_effect_at_once)
{
    ask("OK *", "QUEUE q group-concurrency=1");
    put_jobs("1a 1b 1c 1d");
    subscribe("prefetch=9");
    expect_jobs_after(0, "1a ");
    ask("OK *", "QUEUE q group-concurrency=2");
    expect_jobs_after(0, "1b ");
    ask("OK *", "QUEUE q group-concurrency=");
    expect_jobs_after(0, "1c 1d ");
}
END_TEST

START_TEST(each_group_has_its_own_rate)
{
    ask("OK *", "QUEUE q group-rate=1/m");
    host_pass_time(HOUR_US);
    subscribe("prefetch=9 lease=1h");
    put_jobs("1a 1b 2a x y");
    expect_jobs_after(0, "1a 2a x y ");
    answer_all("ACK %llu");
    put_jobs("2b");
    expect_jobs_after(59 * US_PER_S, "");
    expect_jobs_after(US_PER_S, "1b 2b ");
}
END_TEST

START_TEST(a_lower_rate_holds_a_group_for_no_more_than_its_interval)
{
    ask("OK *", "QUEUE q group-rate=1/s");
    host_pass_time(HOUR_US);
    put_jobs("1a 1b 1c");
    subscribe("lease=1h");
    expect_jobs_after(0, "1a ");
    expect_jobs_after(US_PER_S, "");
    ask("OK *", "QUEUE q group-rate=1/m");
    answer_all("ACK %llu");
    expect_jobs_after(0, "1b ");
    answer_all("ACK %llu");
    expect_jobs_after(MINUTE_US - 1, "");
    expect_jobs_after(1, "1c ");
}
END_TEST

START_TEST(a_queues_concurrency_counts_stale_leases_too)
{
    ask("OK *", "QUEUE q concurrency=2");
    put_jobs("a b c d e");
    subscribe("prefetch=9");
    expect_jobs_after(0, "a b ");
    ask("OK late", "CANCEL q a");
    expect_jobs_after(0, "");
    answer_all("ACK %llu");
    expect_jobs_after(0, "c d ");
}
END_TEST

START_TEST(a_higher_queue_is_served_first)
{
    ask("OK *", "QUEUE qa priority=-1");
    ask("OK *", "QUEUE qc priority=5");
    g_autoptr(GString) order = g_string_new("");
    for (char queue = 'c'; queue >= 'a'; queue--)
        for (int number = 0; number < 70; number++) {
            ask("OK *", "PUT q%c id=%c%d 2027-01-01T01:00Z x", queue, queue, number);
            g_string_append_printf(order, "%c%d ", queue, number);
        }
    if (_i)
        host_pass_time(HOUR_US);
    peer_say(worker, "SUB q* prefetch=999 lease=1d");
    expect_jobs_after(HOUR_US, order->str);
}
END_TEST

static int64_t due_ms_of(const char *command, int number)
{
    peer_say(producer, command, number);
    host_check_quiet();
    int64_t due = g_ascii_strtoll(strrchr(replies->pdata[0], ' '), NULL, 10);
    g_ptr_array_set_size(replies, 0);
    return due;
}

START_TEST(jitter_spreads_jobs_evenly_and_follows_from_queue_and_id)
{
    int minutes[10] = {0};
    for (int number = 0; number < 1000; number++) {
        int64_t late_ms =
            due_ms_of("PUT q id=user%d jitter=10m @1798794000 x", number) - 1798794000000;
        ck_assert(late_ms >= 0 && late_ms < 600000);
        minutes[late_ms / 60000]++;
        ask("OK", "CANCEL q user%d", number);
    }
    for (int minute = 0; minute < 10; minute++)
        ck_assert(minutes[minute] > 70 && minutes[minute] < 130);
    /* Exports rely on every release and daemon giving this very time. */
    ask("OK a 1798794085931", "PUT q id=a jitter=10m @1798794000 x");
    ask("OK a 1798794000000", "MOVE q a @1798794000");
}
END_TEST

/* With some counts, the PURGE's last job ends a slice, and its plan is dropped in a later batch. */
START_TEST(a_job_that_joins_a_group_after_its_purge_is_kept_through_a_crash)
{
    for (int count = 1; count <= 40; count++) {
        ask("OK *", "PUT q id=other if-exists=replace 1h x");
        for (int at = 0; at < count; at++)
            ask("OK *", "PUT q id=%d if-exists=replace group=g1 1h x", at);
        peer_say(worker, "PURGE q group=g1");
        peer_say(producer, "UPDATE q other group=g1");
        host_send(worker, SIZE_MAX);
        host_send(producer, SIZE_MAX);
        host_turn(1);
        while (host_perform_task())
            continue;
        host_kill();
        reboot();
        ask("OK {*", "GET q other");
    }
}
END_TEST

START_TEST(a_leased_job_that_joins_a_group_as_its_ready_ones_are_purged_is_kept)
{
    put_jobs("x");
    for (int at = 0; at < 200; at++)
        ask("OK *", "PUT q id=%d group=g1 now x", at);
    subscribe("prefetch=999");
    expect_jobs_after(0, "x * 199 ");
    peer_say(worker, "PURGE q group=g1 state=ready");
    host_send(worker, SIZE_MAX);
    host_turn(1);
    ask("OK *", "UPDATE q x group=g1");
    ask("OK {*\"leased\"*", "GET q x");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, script_begin, script_end);
    tcase_add_test(tests, a_group_alone_changes_no_order);
    tcase_add_loop_test(tests, groups_take_turns_and_those_with_none_are_one_more, 0, 2);
    tcase_add_loop_test(tests, a_firing_holds_its_group_through_retries_releases_and_restarts, 0,
                        2);
    tcase_add_test(tests,
                   a_job_put_for_an_earlier_time_waits_for_the_leased_one_even_after_a_crash);
    tcase_add_loop_test(tests, a_stale_lease_holds_its_group, 0, 3);
    tcase_add_test(tests, a_higher_limit_takes_effect_at_once);
    tcase_add_test(tests, each_group_has_its_own_rate);
    tcase_add_test(tests, a_lower_rate_holds_a_group_for_no_more_than_its_interval);
    tcase_add_test(tests, a_queues_concurrency_counts_stale_leases_too);
    tcase_add_loop_test(tests, a_higher_queue_is_served_first, 0, 2);
    tcase_add_test(tests, a_job_that_joins_a_group_after_its_purge_is_kept_through_a_crash);
    tcase_add_test(tests, a_leased_job_that_joins_a_group_as_its_ready_ones_are_purged_is_kept);
    tcase_add_test(tests, jitter_spreads_jobs_evenly_and_follows_from_queue_and_id);
}
