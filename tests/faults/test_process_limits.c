/* Limits that the system sets on the process, and a process that is stopped or moved. */
#include "tests/faults/launch.h"

#include <signal.h>
#include <stdlib.h>

enum { PAYLOAD_BYTES = 1000 * 1000 };

START_TEST(the_journal_has_more_segments_than_open_files)
{
    enum { JOBS = 450 };
    launch_release_through("prlimit --nofile=64");
    scene_begin();
    for (int job = 0; job < JOBS; job++) {
        g_autofree char *payload = g_strnfill(PAYLOAD_BYTES, (char)('a' + job % 26));
        send_counted_put(producer, "q", "now", text_of(payload));
        wire_expect(producer, "OK *");
    }
    scene_restart(CRASH);
    work("OK", "SUB q");
    for (int job = 0; job < JOBS; job++) {
        const struct wire_job *taken = wire_job(worker);
        require(taken->size == PAYLOAD_BYTES && taken->payload[0] == 'a' + job % 26, "job %d", job);
        work("OK", "ACK %ld", taken->tag);
    }
    scene_end();
}
END_TEST

START_TEST(a_start_that_lacks_memory_says_how_much_it_needs)
{
    enum { JOBS = 1200 * 1000 };
    launch_release_through("");
    scene_begin();
    ask_many(JOBS, "OK *", "PUT q 1h");
    scene_end();

    launch_release_through("prlimit --as=134217728");
    struct outcome outcome = child_run(
        STRINGS(built_program("delayqd"), "--listen", "127.0.0.1:0", "--data", server.data), NULL,
        TEXT(""));
    ck_assert_int_eq(outcome.status, 1);
    require_match(outcome.err, "*up to 120000? jobs, which need * MiB of memory*may use 128 MiB*");
    long needed = strtol(strstr(outcome.err, "need ") + strlen("need "), NULL, 10);
    outcome_deinit(&outcome);

    g_autofree char *launcher = g_strdup_printf("prlimit --as=%ld", needed * MEBIBYTE);
    launch_release_through(launcher);
    scene_begin();
    ck_assert_int_eq(member_number(wire_json(producer, "STATS q"), "waiting"), JOBS);
    scene_end();
}
END_TEST

START_TEST(answers_that_were_sent_while_the_daemon_was_stopped_count)
{
    enum { WORKERS = 100, LEASE_MS = 1000 };
    scene_begin();
    ask_many(WORKERS, "OK *", "PUT q now x");
    struct wire *workers[WORKERS];
    for (int at = 0; at < WORKERS; at++) {
        workers[at] = wire_open(server.port);
        wire_ask(workers[at], "OK", "SUB q lease=%dms", LEASE_MS);
        wire_job(workers[at]);
    }
    kill(server.child.pid, SIGSTOP);
    for (int at = 0; at < WORKERS; at++)
        wire_send(workers[at], "ACK 1");
    pass_time_until(steady_now_us() + 3 * LEASE_MS * US_PER_MS / 2);
    kill(server.child.pid, SIGCONT);
    for (int at = 0; at < WORKERS; at++) {
        wire_expect(workers[at], "OK");
        wire_close(workers[at]);
    }
    scene_end();
}
END_TEST

/* The uptime jumps ahead by a day, and the boot's id stays. */
START_TEST(a_delay_is_not_early_in_another_time_namespace)
{
    launch_release_through("");
    scene_begin();
    long due_ms = due_in(ask("OK *", "PUT q id=a 1h x"));
    scene_end();
    launch_release_through("unshare --user --map-root-user --time --boottime 86400");
    scene_begin();
    expect_state("q", "a", "waiting");
    ck_assert_int_le(labs(member_number(wire_json(producer, "GET q a"), "due_ms") - due_ms), 1);
    scene_end();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_journal_has_more_segments_than_open_files);
    tcase_add_test(tests, a_start_that_lacks_memory_says_how_much_it_needs);
    tcase_add_test(tests, answers_that_were_sent_while_the_daemon_was_stopped_count);
    tcase_add_test(tests, a_delay_is_not_early_in_another_time_namespace);
}
