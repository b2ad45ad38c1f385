/* No firing of a series is lost in silence, and no two deliveries of one id overlap. The
 * simulator's clock starts at midnight of 1 January 2027. */

#include "tests/sim/script.h"

#define DAY_US (24 * HOUR_US)
#define NINE_ON_THE_FIRST "1798794000000"
#define REGISTER "PUT q id=d if-exists=replace cron=\"0 9 * * *\" now "

START_TEST(registering_a_schedule_again_keeps_an_overdue_firing)
{
    ask("OK d " NINE_ON_THE_FIRST, REGISTER "old");
    host_pass_time(10 * HOUR_US);
    reboot();
    ask("OK d " NINE_ON_THE_FIRST " replaced*", REGISTER "new");
    if (_i)
        reboot();
    ask("OK {*\"state\":\"ready\"*\"payload\":\"new\"}", "GET q d");
    subscribe("");
    expect_jobs_after(0, "d ");
}
END_TEST

START_TEST(registering_it_again_keeps_the_lease_the_attempts_and_the_error)
{
    ask("OK *", REGISTER "x");
    subscribe("lease=1h");
    expect_jobs_after(9 * HOUR_US, "d ");
    answer_all("NACK %llu now reason=first");
    expect_jobs_after(0, "d ");
    ask("OK d " NINE_ON_THE_FIRST " replaced late", REGISTER "x");
    compact_all();
    ask("OK {*\"state\":\"leased\"*\"attempts\":2,\"last_error\":\"first\"*", "GET q d");
    answer_all("ACK %llu");
    ask("OK {*\"due\":\"2027-01-02T09:00:00*", "GET q d");
}
END_TEST

START_TEST(another_schedule_starts_afresh)
{
    ask("OK *", REGISTER "x");
    host_pass_time(10 * HOUR_US);
    ask("OK d 1798876800000 replaced", "PUT q id=d if-exists=replace cron=\"0 8 * * *\" now x");
}
END_TEST

START_TEST(a_retry_never_waits_past_the_next_firing)
{
    ask("OK *", "PUT q id=s every=1m now x");
    subscribe("lease=1h");
    for (int second = 0; second < 170; second++) {
        host_check_quiet();
        answer_all("NACK %llu reason=down");
        host_pass_time(US_PER_S);
    }
    ask("OK {*\"last_error\":\"down\",\"failed_firings\":3,*", "GET q s");
    ask("OK {*\"died\":0,\"failed_firings\":3,\"skipped_firings\":0,*", "STATS q");
}
END_TEST

START_TEST(times_that_pass_with_no_firing_are_counted)
{
    ask("OK *", "PUT q id=s %s 2027-01-01T01:00Z x", _i ? "every=1h" : "cron=@hourly");
    host_pass_time(6 * HOUR_US + MINUTE_US);
    subscribe("ack=auto");
    expect_jobs_after(0, "s ");
    ask("OK {*\"skipped_firings\":5,*", "STATS q");
}
END_TEST

START_TEST(running_a_series_now_keeps_its_start)
{
    ask("OK *", "PUT q id=s %s 2027-06-01T09:00Z x", _i & 1 ? "every=1d" : "cron=\"0 9 * * *\"");
    ask("OK *", "MOVE q s now");
    if (_i & 2) {
        compact_all();
        reboot();
    }
    subscribe("ack=auto");
    expect_jobs_after(0, "s ");
    ask("OK {*\"due\":\"2027-06-01T09:00:00*", "GET q s");
}
END_TEST

START_TEST(a_time_that_expires_twice_has_two_notices)
{
    uint64_t notices = world_totals.notices;
    ask("OK *", "QUEUE q on-dead=alerts");
    ask("OK *", "PUT q id=s every=1h missed=all expires=1m 1h x");
    expect_jobs_after(HOUR_US + 2 * MINUTE_US, "");
    ask("OK *", "MOVE q s 2027-01-01T00:30Z");
    expect_jobs_after(2 * MINUTE_US, "");
    ask("OK {*\"failed_firings\":3,*", "GET q s");
    ck_assert_uint_eq(world_totals.notices - notices, 3);
}
END_TEST

START_TEST(a_moved_or_replaced_job_waits_for_the_lease_before_it)
{
    ask("OK *", "PUT q id=a now x");
    subscribe("prefetch=9 lease=10s");
    expect_jobs_after(0, "a ");
    ask("OK a * late", _i & 1 ? "MOVE q a now" : "PUT q id=a if-exists=replace now y");
    ask("OK *", "PUT q id=b now x");
    expect_jobs_after(0, "b ");
    ask("OK {*\"state\":\"ready\"*", "GET q a");
    if (_i & 2)
        peer_say(worker, "ACK 1");
    else
        peer_say(worker, "ACK 2");
    expect_jobs_after(0, _i & 2 ? "a " : "");
    if (!(_i & 2))
        expect_jobs_after(10 * US_PER_S, "a ");
}
END_TEST

START_TEST(a_stop_waits_for_answers_and_gives_out_no_more)
{
    ask("OK *", "PUT q id=a now x");
    ask("OK *", "PUT q id=b now x");
    subscribe("");
    expect_jobs_after(0, "a ");
    host_begin_stop();
    expect_jobs_after(5 * US_PER_S, "");
    ck_assert(!host_has_stopped());
    peer_say(worker, "ACK 1");
    expect_jobs_after(0, "");
    ck_assert(host_has_stopped());
    reboot();
    subscribe("prefetch=2");
    expect_jobs_after(0, "b ");
}
END_TEST

START_TEST(a_drained_queue_keeps_its_counters_for_a_day)
{
    subscribe("ack=auto");
    ask("OK *", "PUT q now x");
    peer_say(worker, "UNSUB q");
    host_pass_time(DAY_US);
    ask("OK *", "PUT other id=a 1h x");
    ask("OK", "CANCEL other a");
    ask("OK {*\"put\":1,\"delivered\":1,\"acked\":1,*", "STATS q");
    ask("OK {\"queues\":[],*", "QUEUES");
    ask("OK {*\"queues\":0,*", "STATS");
    ask("OK {\"queues\":[{\"name\":\"other\"*{\"name\":\"q\"*", "QUEUES drained=yes");
}
END_TEST

START_TEST(only_so_many_drained_queues_are_kept)
{
    model.is_listening = false;
    for (int queue = 0; queue <= 10000; queue++) {
        peer_say(producer, "PUT q%d id=a 1h x", queue);
        peer_say(producer, "CANCEL q%d a", queue);
    }
    ask("OK {*\"put\":1,*", "STATS q10000");
    ask("OK {*\"put\":0,*", "STATS q0");
}
END_TEST

START_TEST(a_purge_forgets_the_payload_of_a_job_that_is_retained)
{
    ask("OK *", "QUEUE q retain=1d");
    ask("OK *", "PUT q id=a url=http://one:80/x 1h secret");
    ask("OK 1", "PURGE q");
    ask("OK {*\"state\":\"purged\"*\"ended_at\":\"2027-01-01T00:00:0?.??????Z\",\"payload\":\"\"}",
        "GET q a");
    compact_all();
    compact_all();
    for (int number = 0; number < platter_inode_count(); number++) {
        const struct inode *inode = platter_inode(number);
        ck_assert(!*inode->name || !memmem(inode->cached, inode->size, "secret", strlen("secret")));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, script_begin, script_end);
    tcase_add_loop_test(tests, registering_a_schedule_again_keeps_an_overdue_firing, 0, 2);
    tcase_add_test(tests, registering_it_again_keeps_the_lease_the_attempts_and_the_error);
    tcase_add_test(tests, another_schedule_starts_afresh);
    tcase_add_test(tests, a_retry_never_waits_past_the_next_firing);
    tcase_add_loop_test(tests, times_that_pass_with_no_firing_are_counted, 0, 2);
    tcase_add_loop_test(tests, running_a_series_now_keeps_its_start, 0, 4);
    tcase_add_test(tests, a_time_that_expires_twice_has_two_notices);
    tcase_add_loop_test(tests, a_moved_or_replaced_job_waits_for_the_lease_before_it, 0, 4);
    tcase_add_test(tests, a_stop_waits_for_answers_and_gives_out_no_more);
    tcase_add_test(tests, a_drained_queue_keeps_its_counters_for_a_day);
    tcase_add_test(tests, only_so_many_drained_queues_are_kept);
    tcase_add_test(tests, a_purge_forgets_the_payload_of_a_job_that_is_retained);
}
