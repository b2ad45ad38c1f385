/* From any state that the daemon has accepted, every job can be delivered and ended with no more
 * space, and the space then comes back. */

#include "tests/sim/script.h"

enum { DISK_SEGMENTS = 40 };

/* Half of the runs have a limit, and half a disk that is really full. */
static void limit_disk(bool is_really_full)
{
    if (is_really_full) {
        world.weather.disk_fills = true;
        fake_kernel.disk_bytes = DISK_SEGMENTS * FILE_BYTES_MAX;
    } else {
        world.weather.disk_bytes_max = DISK_SEGMENTS * FILE_BYTES_MAX;
    }
    /* The model's plain arrays are too slow for so many jobs. */
    model.is_listening = false;
    reboot();
    worker->heard = NULL;
}

/* Returns how many were taken. They share batches, so that segments hold little else. */
static int fill(const char *queue, const char *when, int payload_bytes)
{
    enum { BATCH_BYTES = 4096, JOB_BYTES = 60 };
    int count = 0;
    for (int sent = 0; sent == count;) {
        for (int bytes = 0; bytes < BATCH_BYTES; bytes += JOB_BYTES + payload_bytes)
            peer_say(producer, "PUT %s id=%05d %s %0*d", queue, sent++, when, payload_bytes, 0);
        host_settle();
        EACH (char, reply, replies) {
            count += g_str_has_prefix(reply, "OK");
            if (!g_str_has_prefix(reply, "OK"))
                require_match(reply, world.weather.disk_fills ? "ERR full *disk is full*"
                                                              : "ERR full *--max-disk*");
        }
        g_ptr_array_set_size(replies, 0);
    }
    return count;
}

static void ask_each(const char *format, int count)
{
    for (int job = 0; job < count; job++)
        peer_say(producer, format, job);
    host_check_quiet();
    ck_assert_int_eq(replies->len, count);
    EACH (char, reply, replies)
        require_match(reply, "OK*");
    g_ptr_array_set_size(replies, 0);
}

static void expect_space_back(void)
{
    ask("OK {\"waiting\":0,\"ready\":0,\"leased\":0,\"dead\":0,\"retained\":0,*", "STATS");
    /* Segments are so small here that up to half of each is kept for the largest record. */
    ck_assert_int_gt(fill("again", "1h", 1000) * 1000, DISK_SEGMENTS * FILE_BYTES_MAX * 2 / 5);
}

/* Compaction copies a job's error along with it, long before it frees the old one. */
START_TEST(errors_that_lie_far_from_their_jobs_do_not_wedge_it)
{
    enum { JOBS = 1500 };
    limit_disk(_i & 1);
    ask_each("PUT q id=%d now x", JOBS);
    subscribe("prefetch=9999 lease=1h");
    host_check_quiet();
    g_autofree char *err = g_strdup_printf("NACK %%llu 1h reason=0123%0*d", _i & 4 ? 400 : 36, 0);
    answer_all(err);
    ask("OK {*\"last_error\":\"0123*", "GET q 0");
    int count = fill("big", "1h", 1000);
    if (_i & 2)
        reboot();
    ask_each("CANCEL big %05d", count);
    ask("OK {*\"last_error\":\"0123*", "GET q 0");
    ask("OK 1500", "PURGE q");
    expect_space_back();
}
END_TEST

START_TEST(retained_jobs_do_not_wedge_it)
{
    limit_disk(_i & 1);
    ask("OK *", "QUEUE q retain=10s");
    ask("OK *", "PUT other id=a 1h x");
    guint count = (guint)fill("q", "now", _i & 2 ? 1 : 200);
    /* The part of a segment that is kept for the largest record would hide a lack of this room. */
    enum { SMALL_JOB_BYTES = 54 };
    ck_assert_uint_le(count * (SMALL_JOB_BYTES + RECORD_PROGRESS_BYTES),
                      DISK_SEGMENTS * FILE_BYTES_MAX * 3 / 5);
    subscribe("prefetch=65536 lease=1h");
    host_check_quiet();
    ck_assert_uint_eq(worker->tags->len, count);
    answer_all("ACK %llu");
    ask("OK {*\"state\":\"done\"*", "GET q 00000");
    ask("OK", "CANCEL other a");
    host_pass_time(11 * US_PER_S);
    host_check_quiet();
    expect_space_back();
}
END_TEST

START_TEST(jobs_can_fail_and_move_without_end)
{
    limit_disk(_i);
    ask("OK *", "QUEUE q attempts=3");
    int count = fill("q", "now", 100);
    subscribe("prefetch=65536 lease=1h");
    host_check_quiet();
    g_autofree char *err = g_strdup_printf("NACK %%llu now reason=%0900d", 0);
    for (int attempt = 0; attempt < 3; attempt++) {
        ck_assert_int_eq(worker->tags->len, count);
        answer_all(err);
    }
    ask("OK {*\"state\":\"dead\"*\"attempts\":3,\"last_error\":\"the error's text is lost*",
        "GET q %05d", count - 1);
    ask_each("REVIVE q %05d", count);
    ask_each("MOVE q %05d 1h", count);
    answer_all("ACK %llu");
    ask_each("CANCEL q %05d", count);
    expect_space_back();
}
END_TEST

/* Each of these fills an eighth of a segment exactly, until it has a progress record. */
START_TEST(large_jobs_that_grow_still_fit_their_segments)
{
    limit_disk(_i);
    ask("OK *", "QUEUE q retain=1h");
    int count = fill("q", "1h", FILE_BYTES_MAX / 8 - 110);
    for (int round = 0; round < 20; round++)
        ask_each("MOVE q %05d @5", count);
    ask_each("CANCEL q %05d", count);
    ask("OK *", "PURGE q state=cancelled");
    expect_space_back();
}
END_TEST

START_TEST(a_paused_queue_can_be_resumed)
{
    limit_disk(_i);
    ask("OK", "PAUSE q");
    fill("q", "now", 100);
    ask("OK", "RESUME q");
    subscribe("ack=auto");
    host_check_quiet();
    expect_space_back();
}
END_TEST

START_TEST(history_that_cannot_be_read_at_first_still_counts)
{
    limit_disk(false);
    ask("OK *", "PUT q id=a 1h x");
    reboot();
    fake_kernel.next_read_fails = true;
    fill("q", "1h", 100);
    ck_assert(fake_kernel.read_failed);
    ck_assert_uint_le(platter_used_bytes(), world.weather.disk_bytes_max);
    expect_reply("OK *");
}
END_TEST

/* As one is that a release with no such accounting has filled. */
START_TEST(a_journal_that_is_past_its_limit_drains)
{
    model.is_listening = false;
    worker->heard = NULL;
    ask("OK *", "QUEUE q retain=10s");
    ask_each("PUT q id=%d now x", 20000);
    host_cut_power();
    int first_spare = 0;
    for (int number = 0; number < platter_inode_count(); number++)
        if (*platter_inode(number)->name && platter_inode(number)->data_end <= 4096) {
            platter_rename(number, "");
            first_spare = number;
        }
    ck_assert_int_gt(first_spare, 0);
    platter_sync_folder();
    world.weather.disk_bytes_max = platter_used_bytes();
    world.may_pass_disk_limit = true;
    reboot();
    ask("ERR full *--max-disk*", "PUT q 1h x");
    subscribe("ack=auto");
    host_check_quiet();
    host_pass_time(11 * US_PER_S);
    host_check_quiet();
    ask("OK {*\"retained\":0,*\"acked\":20000,*", "STATS");
    ask("OK *", "PUT q 1h x");
    ck_assert_uint_le(platter_used_bytes(), world.weather.disk_bytes_max);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, script_begin, script_end);
    tcase_add_loop_test(tests, errors_that_lie_far_from_their_jobs_do_not_wedge_it, 0, 8);
    tcase_add_loop_test(tests, retained_jobs_do_not_wedge_it, 0, 4);
    tcase_add_loop_test(tests, jobs_can_fail_and_move_without_end, 0, 2);
    tcase_add_loop_test(tests, large_jobs_that_grow_still_fit_their_segments, 0, 2);
    tcase_add_loop_test(tests, a_paused_queue_can_be_resumed, 0, 2);
    tcase_add_test(tests, history_that_cannot_be_read_at_first_still_counts);
    tcase_add_test(tests, a_journal_that_is_past_its_limit_drains);
}
