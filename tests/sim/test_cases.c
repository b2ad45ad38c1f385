/* Ways in which delay queues have failed their users, played to the microsecond on the simulator's
 * clock. The model checks every step of these too. */

#include "daemon/journal/batch.h"
#include "tests/sim/model/model.h"
#include "tests/sim/script.h"

START_TEST(a_delay_that_would_overflow_is_refused)
{
    producer->misplaced = 2;
    ask("ERR range *", "PUT q 9223372036854775807ms x");
    ask("ERR range *", "PUT q 106752d x");
    subscribe("");
    expect_jobs_after(HOUR_US, "");
}
END_TEST

START_TEST(a_job_comes_in_the_microsecond_after_its_delay_at_any_offset)
{
    subscribe("ack=auto");
    for (int round = 0; round < 500; round++) {
        host_pass_time(roll(US_PER_S));
        ask("OK *", "PUT q id=a 1999ms x");
        expect_jobs_after(1999 * US_PER_MS, "");
        expect_jobs_after(1, "a ");
    }
}
END_TEST

START_TEST(ties_keep_the_order_of_their_puts_through_restarts_and_compaction)
{
    long long due_s = world_wall_us() / US_PER_S + 60;
    ask("OK *", "PUT q id=9 @%lld x", due_s);
    /* Compaction then carries the first job past the others. */
    if (_i & 2)
        compact_all();
    ask("OK *", "PUT q id=10 @%lld x", due_s);
    ask("OK *", "PUT q id=2 @%lld x", due_s);
    if (_i & 2)
        compact_all();
    if (_i & 1)
        reboot();
    subscribe("prefetch=3");
    expect_jobs_after(0, "");
    expect_jobs_after(61 * US_PER_S, "9 10 2 ");
}
END_TEST

START_TEST(a_serial_number_is_kept_for_90_days)
{
    ask("NOT_FOUND", "CANCEL q a serial=s:5");
    host_pass_time(HOUR_US * 24 * 90 - HOUR_US);
    compact_all();
    reboot();
    ask("ERR repeat *", "CANCEL q a serial=s:5");
    host_pass_time(2 * HOUR_US);
    compact_all();
    model_queue(TEXT("q"))->settings.last_serial = 0;
    ask("NOT_FOUND", "CANCEL q a serial=s:5");
}
END_TEST

START_TEST(a_near_job_is_on_time_behind_a_far_one)
{
    subscribe("");
    ask("OK *", "PUT q id=a 6h a");
    ask("OK *", "PUT q id=b 50ms b");
    expect_jobs_after(50 * US_PER_MS, "");
    expect_jobs_after(1, "b ");
}
END_TEST

START_TEST(the_last_write_may_be_cut_at_any_byte)
{
    reboot();
    ask("OK *", "PUT q id=kept 1h x");
    bool whole = false;
    for (size_t size = 1; !whole; size++) {
        peer_say(producer, "PUT q id=torn 1h payload");
        host_send(producer, SIZE_MAX);
        host_turn(1);
        fake_kernel.bytes_to_live = size;
        while (host_sessions())
            require(host_perform_task(), "nothing is written");
        host_start();
        connect_both();
        peer_say(producer, "GET q torn");
        host_settle();
        whole = g_str_has_prefix(replies->pdata[0], "OK {");
        require(!whole || size > sizeof(struct batch_header), "it was whole at %zu bytes", size);
        ask("OK {*", "GET q kept");
        ask("OK *", "PUT q id=new%zu 1h x", size);
    }
}
END_TEST

/* DELAYQ_SIM_ROUNDS=10000 is the size of the report; `make soak` sets that. */
START_TEST(endless_moves_and_refusals_keep_the_disk_in_proportion)
{
    enum { JOBS = 1000, DISK_BYTES_MAX = 1100 * 1024 };
    const char *setting = getenv("DELAYQ_SIM_ROUNDS");
    long rounds = setting ? strtol(setting, NULL, 10) : 12;
    model.is_listening = false;
    worker->heard = NULL;
    ask("OK *", "QUEUE q attempts=%d", ATTEMPTS_MAX);
    ask("OK *", "PUT q id=far 365d precious");
    for (int job = 0; job < JOBS; job++)
        peer_say(producer, "PUT q id=%d 1s x", job);
    expect_reply("OK *");
    subscribe("prefetch=1000");

    for (long round = 0; round < rounds; round++) {
        for (int job = 0; job < JOBS; job++)
            peer_say(producer, "MOVE q %d now", job);
        expect_reply("OK *");
        require(worker->tags->len == JOBS, "%u jobs came", worker->tags->len);
        for (int job = 0; job < JOBS; job++)
            peer_say(worker, "NACK %llu 1h",
                     (unsigned long long)g_array_index(worker->tags, uint64_t, job));
        g_array_set_size(worker->tags, 0);
        /* What was read ahead and not used keeps its buffer for a time. */
        host_pass_time(JOURNAL_RETRY_US);
        host_settle();
        require(platter_used_bytes() <= DISK_BYTES_MAX, "%zu bytes", platter_used_bytes());
    }
    ck_assert_uint_gt(world_totals.segments_dropped, DISK_BYTES_MAX / FILE_BYTES_MAX);
    reboot();
    ask("OK {*precious*", "GET q far");
    ask("OK {\"waiting\":1001,*", "STATS q");
}
END_TEST

START_TEST(compaction_goes_on_after_a_read_that_failed)
{
    ask("OK *", "PUT q id=far 365d x");
    world.weather.reads_fail = true;
    for (fake_kernel.next_read_fails = true; fake_kernel.next_read_fails;)
        ask("OK *", "PUT filler id=x if-exists=replace 1h %04000d", 0);
    host_pass_time(60 * US_PER_S);
    compact_all();
    ask("OK {*", "GET q far");
}
END_TEST

START_TEST(a_killed_subscriber_leaves_its_jobs_to_another_and_the_engine_asleep)
{
    struct peer *victim = &sim_peers[2];
    peer_connect(victim, host_sessions());
    peer_say(victim, "SUB q");
    if (_i)
        ask("OK *", "PUT q id=held now x");
    host_settle();
    subscribe("ack=auto");
    expect_jobs_after(0, "");
    host_close(victim);
    expect_jobs_after(0, _i ? "held " : "");
    ck_assert_int_eq(host_sleep_us(), NEVER);
}
END_TEST

START_TEST(expiry_counts_from_the_due_time)
{
    ask("OK *", "QUEUE q expires=2s");
    ask("OK *", "PUT q id=a 6s x");
    expect_jobs_after(8 * US_PER_S, "");
    host_pass_time(_i);
    subscribe("");
    expect_jobs_after(0, _i ? "" : "a ");
}
END_TEST

START_TEST(ten_minutes_take_ten_minutes_when_the_wall_clock_steps)
{
    subscribe("ack=auto");
    ask("OK *", "PUT q id=delay 10m x");
    ask("OK *", "PUT q id=absolute @%lld x", (long long)(world_wall_us() / US_PER_S + 300));
    host_step_wall(_i ? HOUR_US : -HOUR_US);
    expect_jobs_after(0, _i ? "absolute " : "");
    expect_jobs_after(600 * US_PER_S, "");
    expect_jobs_after(1, "delay ");
    expect_jobs_after(HOUR_US - 302 * US_PER_S, "");
    expect_jobs_after(3 * US_PER_S, _i ? "" : "absolute ");
}
END_TEST

static void send_pings(struct peer *peer, int count)
{
    for (int i = 0; i < count; i++)
        peer_say(peer, "PING");
    host_send(peer, SIZE_MAX);
}

static void run_slices(long slices)
{
    host_turn(slices);
    host_read(producer, SIZE_MAX);
    host_read(worker, SIZE_MAX);
}

START_TEST(a_lone_command_of_any_size_goes_before_a_pipeline)
{
    host_check_quiet();
    send_pings(producer, 2000);
    peer_say(worker, "PING%*s", _i * 3000, "");
    host_send(worker, SIZE_MAX);
    run_slices(1);
    ck_assert_uint_eq(jobs->len, 1);
    ck_assert_uint_gt(replies->len, 0);
    host_check_quiet();
}
END_TEST

START_TEST(pipelines_take_turns_of_several_slices)
{
    host_check_quiet();
    send_pings(producer, 2000);
    send_pings(worker, 2000);
    run_slices(4);
    ck_assert_uint_eq(jobs->len, 0);
    run_slices(4);
    ck_assert_uint_gt(jobs->len, 0);
    ck_assert_uint_lt(replies->len, 500);
    host_check_quiet();
}
END_TEST

static void finish_sync(void)
{
    while (host_perform_task() || host_report_task())
        continue;
    run_slices(1);
}

START_TEST(lone_commands_among_pipelines_wait_for_their_own_sync_only)
{
    ask("OK *", "PUT q 1h");
    send_pings(worker, 2000);
    for (int batch = 0; batch < 2; batch++) {
        peer_say(producer, "PUT q 1h");
        host_send(producer, SIZE_MAX);
        run_slices(1);
    }
    finish_sync();
    ck_assert_uint_eq(replies->len, 1);
    host_check_quiet();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, script_begin, script_end);
    tcase_add_test(tests, a_delay_that_would_overflow_is_refused);
    tcase_add_test(tests, a_job_comes_in_the_microsecond_after_its_delay_at_any_offset);
    tcase_add_loop_test(tests, ties_keep_the_order_of_their_puts_through_restarts_and_compaction, 0,
                        4);
    tcase_add_loop_test(tests, a_lone_command_of_any_size_goes_before_a_pipeline, 0, 2);
    tcase_add_test(tests, pipelines_take_turns_of_several_slices);
    tcase_add_test(tests, lone_commands_among_pipelines_wait_for_their_own_sync_only);
    tcase_add_test(tests, a_near_job_is_on_time_behind_a_far_one);
    tcase_add_test(tests, the_last_write_may_be_cut_at_any_byte);
    tcase_add_test(tests, endless_moves_and_refusals_keep_the_disk_in_proportion);
    tcase_add_test(tests, a_serial_number_is_kept_for_90_days);
    tcase_add_test(tests, compaction_goes_on_after_a_read_that_failed);
    tcase_add_loop_test(tests, a_killed_subscriber_leaves_its_jobs_to_another_and_the_engine_asleep,
                        0, 2);
    tcase_add_loop_test(tests, expiry_counts_from_the_due_time, 0, 2);
    tcase_add_loop_test(tests, ten_minutes_take_ten_minutes_when_the_wall_clock_steps, 0, 2);
}
