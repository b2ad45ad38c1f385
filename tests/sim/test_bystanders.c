/* One job's trouble, or the machine's, harms no other job. */

#include "tests/sim/script.h"

static void put_many(int count, const char *format)
{
    for (int job = 0; job < count; job++)
        peer_say(producer, format, job);
    expect_reply("OK *");
}

START_TEST(a_lost_connection_with_several_jobs_kills_none)
{
    put_many(50, "PUT q id=%d attempts=1 now x");
    subscribe("prefetch=50");
    host_check_quiet();
    drop_worker("prefetch=50");
    host_check_quiet();
    ck_assert_uint_eq(worker->tags->len, 50);
    answer_all("ACK %llu");
    ask("OK {*\"dead\":0,*\"acked\":50,*", "STATS q");
}
END_TEST

static bool holds_culprit(void)
{
    bool holds = false;
    EACH (char, line, jobs)
        holds = holds || strstr(line, " culprit ");
    g_ptr_array_set_size(jobs, 0);
    return holds;
}

START_TEST(a_job_that_crashes_its_worker_dies_alone)
{
    ask("OK *", "QUEUE q attempts=%d", 1 + 2 * _i);
    put_many(10, "PUT q id=before%d now x");
    ask("OK *", "PUT q id=culprit now x");
    put_many(40, "PUT q id=after%d now x");
    subscribe("prefetch=20 lease=1h");
    for (int round = 0; round < 100; round++) {
        host_check_quiet();
        if (holds_culprit()) {
            drop_worker("prefetch=20 lease=1h");
            continue;
        }
        answer_all("ACK %llu");
        host_pass_time(US_PER_S);
    }
    ask("OK {*\"dead\":1,*\"acked\":50,*", "STATS q");
    ask("OK {*\"state\":\"dead\"*", "GET q culprit");
}
END_TEST

START_TEST(a_suspect_does_not_wait_long_for_a_busy_worker)
{
    put_many(2, "PUT q id=%d now x");
    subscribe("prefetch=9");
    host_check_quiet();
    drop_worker("prefetch=9");
    host_check_quiet();
    ask("OK *", "PUT busy now x");
    host_close(worker);
    peer_connect(worker, host_sessions());
    peer_say(worker, "SUB busy lease=1h");
    host_check_quiet();
    g_ptr_array_set_size(jobs, 0);
    worker->heard = jobs;
    subscribe("prefetch=9");
    expect_jobs_after(0, "");
    expect_jobs_after(10 * US_PER_S, "0 1 ");
}
END_TEST

START_TEST(jobs_behind_one_that_hangs_are_not_killed_by_their_leases)
{
    put_many(5, "PUT q id=%d attempts=1 now x");
    subscribe("prefetch=5 lease=1s");
    expect_jobs_after(0, "0 1 2 3 4 ");
    expect_jobs_after(US_PER_S, "1 2 3 4 ");
    ask("OK {*\"dead\":1,*", "STATS q");
}
END_TEST

START_TEST(leaving_in_good_order_costs_no_attempt)
{
    ask("OK *", "PUT q id=a attempts=1 now x");
    subscribe("");
    expect_jobs_after(0, "a ");
    peer_say(worker, _i ? "QUIT" : "UNSUB q");
    host_check_quiet();
    if (worker->session)
        host_close(worker);
    host_check_quiet();
    ask("OK {*\"state\":\"ready\"*\"attempts\":0,\"last_error\":null*", "GET q a");
}
END_TEST

START_TEST(an_answer_that_came_while_the_daemon_stood_still_counts)
{
    put_many(2, "PUT q id=%d now x");
    subscribe("prefetch=2 lease=30s");
    expect_jobs_after(0, "0 1 ");
    host_pass_time(MINUTE_US);
    host_turn(3);
    peer_say(worker, "ACK 1");
    host_check_quiet();
    ck_assert_str_eq(jobs->pdata[0], "OK");
    expect_jobs_after(US_PER_S, "1 ");
}
END_TEST

static void fail_reads(bool do_fail)
{
    world.weather.cold_percent = 100;
    fake_kernel.all_reads_fail = do_fail;
}

static void wait_for(int64_t us)
{
    for (; us > 0; us -= JOURNAL_RETRY_US) {
        host_pass_time(JOURNAL_RETRY_US);
        host_settle();
    }
}

START_TEST(a_second_of_failed_reads_only_delays_jobs)
{
    put_many(3, "PUT q id=%d attempts=1 now x");
    ask("OK *", "PUT q id=daily every=1d now x");
    fail_reads(true);
    subscribe("prefetch=9");
    wait_for(US_PER_S);
    fail_reads(false);
    wait_for(2 * US_PER_S);
    expect_jobs_after(0, "0 1 2 daily ");
    ask("OK {*\"died\":0,\"failed_firings\":0,*\"failed_reads\":?,*", "STATS");
}
END_TEST

START_TEST(a_job_that_cannot_be_read_for_long_lets_others_pass)
{
    model.is_listening = false;
    ask("OK *", "PUT q id=bad attempts=1 now x");
    fail_reads(true);
    subscribe("prefetch=9 lease=1h");
    wait_for(JOURNAL_PATIENCE_US + 2 * US_PER_S);
    fail_reads(false);
    ask("OK {*\"attempts\":0,\"last_error\":\"*cannot be read*\"retry_at\"*", "GET q bad");
    ask("OK *", "PUT q id=good now x");
    expect_jobs_after(0, "good ");
    expect_jobs_after(MINUTE_US, "bad ");
}
END_TEST

/* The sweep cannot read the ids, and so stands still. */
START_TEST(a_queue_goes_on_during_its_purge)
{
    struct peer *admin = &sim_peers[2];
    put_many(200, "PUT q id=t%d 1h x");
    ask("OK *", "PUT q id=kept 2h x");
    reboot();
    subscribe("");
    host_check_quiet();
    world.weather.cold_percent = 100;
    fake_kernel.all_reads_fail = true;
    peer_connect(admin, host_sessions());
    peer_say(admin, "PURGE q prefix=t");
    host_settle();

    g_ptr_array_set_size(jobs, 0);
    peer_say(producer, "CANCEL q t150");
    peer_say(producer, "PUT q id=t151 3h x");
    peer_say(producer, "MOVE q kept 3h");
    host_settle();
    ck_assert_uint_eq(replies->len, 3);
    ck_assert_str_eq(replies->pdata[0], "NOT_FOUND");
    require_match((char *)replies->pdata[1], "OK t151 ?????????????");
    ck_assert_int_eq(admin->owed, 1);

    fake_kernel.all_reads_fail = false;
    if (_i)
        reboot();
    wait_for(US_PER_S);
    ask("OK {\"waiting\":2,*", "STATS q");
}
END_TEST

START_TEST(a_walk_leaves_out_jobs_that_were_put_after_it_began)
{
    put_many(2, "PUT q id=old%d 1h x");
    peer_say(producer, "DUMP q limit=1");
    host_check_quiet();
    g_autofree char *cursor = g_strdup(producer->client->page.cursor);
    put_many(100, "PUT q id=new%d 2h x");
    ask("OK {*\"id\":\"old1\"*\"next\":null}", "DUMP q limit=1 after=%s", cursor);
}
END_TEST

START_TEST(a_restart_leaves_a_lease_the_time_that_it_had_and_costs_no_attempt)
{
    ask("OK *", "PUT q id=a attempts=1 now x");
    subscribe("meta=yes lease=1h");
    expect_jobs_after(0, "a ");
    host_pass_time(20 * MINUTE_US);
    host_begin_stop();
    host_finish_stop();
    host_pass_time(2 * HOUR_US);
    host_start();
    connect_both();
    subscribe("");
    expect_jobs_after(40 * MINUTE_US - 1, "");
    expect_jobs_after(1, "a ");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, script_begin, script_end);
    tcase_add_test(tests, a_lost_connection_with_several_jobs_kills_none);
    tcase_add_loop_test(tests, a_job_that_crashes_its_worker_dies_alone, 0, 2);
    tcase_add_test(tests, a_suspect_does_not_wait_long_for_a_busy_worker);
    tcase_add_test(tests, jobs_behind_one_that_hangs_are_not_killed_by_their_leases);
    tcase_add_loop_test(tests, leaving_in_good_order_costs_no_attempt, 0, 2);
    tcase_add_test(tests, an_answer_that_came_while_the_daemon_stood_still_counts);
    tcase_add_test(tests, a_second_of_failed_reads_only_delays_jobs);
    tcase_add_test(tests, a_job_that_cannot_be_read_for_long_lets_others_pass);
    tcase_add_loop_test(tests, a_queue_goes_on_during_its_purge, 0, 2);
    tcase_add_test(tests, a_walk_leaves_out_jobs_that_were_put_after_it_began);
    tcase_add_test(tests, a_restart_leaves_a_lease_the_time_that_it_had_and_costs_no_attempt);
}
