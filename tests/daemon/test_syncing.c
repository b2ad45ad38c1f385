/* On disk before the reply. The page cache outlives kill -9, so a crash cannot show this. Instead
 * strace makes the daemon's syncs slow, or makes them fail. */
#include "tests/daemon/scene.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

enum { SYNC_US = 100000 };

static struct child alter_syncs(const char *how)
{
    g_autofree char *pid = g_strdup_printf("%d", server.child.pid);
    g_autofree char *inject = g_strconcat("--inject=fsync,fdatasync:", how, NULL);
    struct child strace =
        child_start(STRINGS("strace", "-f", "-p", pid, "--trace=fsync,fdatasync", inject), NULL);
    g_free(child_await(&strace, strace.err_path, "*attached*"));
    return strace;
}

static void end_strace(struct child *strace)
{
    struct outcome outcome = child_finish(strace, SIGTERM);
    outcome_deinit(&outcome);
}

START_TEST(each_change_waits_for_its_sync)
{
    put_dead_job("q", "dead");
    ask_many(2, "OK *", "PUT held now x");
    ask("OK", "SUB held prefetch=2");
    g_autofree char *ack = g_strdup_printf("ACK %ld", wire_job(producer)->tag);
    g_autofree char *nack = g_strdup_printf("NACK %ld 1h", wire_job(producer)->tag);
    struct child strace = alter_syncs("delay_enter=100ms");
    for (const char *const *command =
             STRINGS("PUT q id=a 1h x", "MOVE q a 2h", "CANCEL q a", ack, nack,
                     "QUEUE q attempts=3", "PAUSE q", "RESUME q", "REVIVE q", "PURGE q");
         *command; command++) {
        int64_t sent_us = steady_now_us();
        ask("OK*", "%s", *command);
        ck_assert_msg(steady_now_us() - sent_us >= SYNC_US, "%s did not wait", *command);
    }
    end_strace(&strace);
}
END_TEST

START_TEST(acks_whose_sync_is_put_off_are_answered_with_no_further_command)
{
    enum { ROUNDS = 20, JOBS = 20, APART_US = 100 };
    work("OK", "SUB q prefetch=%d lease=1h", JOBS);
    for (int round = 0; round < ROUNDS; round++) {
        ask_many(JOBS, "OK *", "PUT q now x");
        long tags[JOBS];
        for (int at = 0; at < JOBS; at++)
            tags[at] = wire_job(worker)->tag;
        for (int at = 0; at < JOBS; at++) {
            wire_send(worker, "ACK %ld", tags[at]);
            pass_time_until(steady_now_us() + APART_US);
        }
        for (int at = 0; at < JOBS; at++)
            wire_expect(worker, "OK");
    }
}
END_TEST

START_TEST(nobody_else_sees_a_change_before_its_sync)
{
    static const char *const views[][3] = {
        {"PUT q id=a 1h x", "GET q a", "OK {*"},
        {"PUT q id=b 1h x", "LIST q", "*\"id\":\"b\"*"},
        {"MOVE q b @4000000000", "PUT q id=b 1h y", "EXISTS b 4000000000000"},
        {"CANCEL q a", "GET q a", "NOT_FOUND*"},
        {"QUEUE q attempts=3", "QUEUE q", "*\"attempts\":3,*"},
    };
    struct child strace = alter_syncs("delay_enter=100ms");
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        int64_t sent_us = steady_now_us();
        wire_send(producer, "%s", views[i][0]);
        wire_await(worker, views[i][2], "%s", views[i][1]);
        ck_assert_msg(steady_now_us() - sent_us >= SYNC_US, "%s did not wait", views[i][1]);
        wire_expect(producer, "OK*");
    }
    work("OK", "SUB q");
    int64_t sent_us = steady_now_us();
    wire_send(producer, "PUT q id=c now x");
    ck_assert_int_ge(expect_job("c", 1)->received_us - sent_us, SYNC_US);
    end_strace(&strace);
}
END_TEST

START_TEST(a_failed_sync_is_never_answered)
{
    ask("OK *", "PUT q id=safe 1h x");
    work("OK", "SUB q");
    struct child strace = alter_syncs("error=EIO");
    wire_send(producer, "PUT q id=unsure now x");
    wire_expect_end(producer);
    ck_assert_ptr_null(wire_job_by(worker, steady_now_us() + PATIENCE_US));
    g_free(child_await(&server.child, server.child.err_path, "*Input/output error*"));
    delayqd_finish(&server, 0, 1);
    end_strace(&strace);
    wire_close(producer);
    wire_close(worker);

    scene_begin();
    expect_state("q", "safe", "waiting");
}
END_TEST

static void expect_job_before_reply(void)
{
    ck_assert_str_eq(wire_job(worker)->id, "a");
    char byte = 0;
    ck_assert_msg(recv(producer->socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0,
                  "the job waited for the sync");
    wire_expect(producer, "OK *");
}

START_TEST(a_slow_sync_makes_no_delivery_wait)
{
    work("OK", "SUB q");
    struct child strace = alter_syncs("delay_enter=1s");
    ask("OK *", "PUT q id=a 1.3s x");
    /* The daemon is idle, so this sync starts on the loop's own thread. */
    wire_send(producer, "PUT other 1h x");
    expect_job_before_reply();
    end_strace(&strace);
}
END_TEST

START_TEST(nor_does_one_that_follows_quick_ones)
{
    work("OK", "SUB q");
    struct child strace = alter_syncs("delay_enter=2s:when=10+");
    ask("OK *", "PUT q id=a 1s x");
    struct pollfd ends[] = {{worker->socket, POLLIN, 0}, {producer->socket, POLLIN, 0}};
    for (;;) {
        wire_send(producer, "PUT other 1h x");
        ck_assert_int_gt(poll(ends, 2, -1), 0);
        if (ends[0].revents)
            break;
        wire_expect(producer, "OK *");
        ck_assert_msg(poll(ends, 1, 0) == 0, "the job waited for the sync");
    }
    expect_job_before_reply();
    end_strace(&strace);
}
END_TEST

START_TEST(no_job_overtakes_one_whose_removal_could_be_undone)
{
    static const char *const removals[] = {"CANCEL q a", "MOVE q a 1h",
                                           "PUT q id=a if-exists=replace 1h x"};
    ask("OK *", "PUT q id=a now x");
    ask("OK *", "PUT q id=b now x");

    ask("OK *", "PUT q id=first @1 x");
    work("OK", "SUB q");
    long tag = expect_job("first", 1)->tag;
    struct child strace = alter_syncs("delay_enter=100ms");
    int64_t sent_us = steady_now_us();
    g_autofree char *both = g_strdup_printf("%s\r\nACK %ld\r\n", removals[_i], tag);
    wire_write(worker, text_of(both));
    ck_assert_int_ge(expect_job("b", 1)->received_us - sent_us, SYNC_US);
    end_strace(&strace);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, each_change_waits_for_its_sync);
    tcase_add_test(tests, acks_whose_sync_is_put_off_are_answered_with_no_further_command);
    tcase_add_test(tests, nobody_else_sees_a_change_before_its_sync);
    tcase_add_test(tests, a_failed_sync_is_never_answered);
    tcase_add_test(tests, a_slow_sync_makes_no_delivery_wait);
    tcase_add_test(tests, nor_does_one_that_follows_quick_ones);
    tcase_add_loop_test(tests, no_job_overtakes_one_whose_removal_could_be_undone, 0, 3);
}
