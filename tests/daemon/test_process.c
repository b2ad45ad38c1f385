/* Starting, stopping and lying idle. */
#include "tests/daemon/scene.h"
#include "tests/support/scratch.h"

#include <signal.h>

static void expect_refusal_to_start(const char *address, const char *data, const char *pattern)
{
    struct outcome second = child_run(
        STRINGS(built_program("delayqd"), "--listen", address, "--data", data), NULL, TEXT(""));
    ck_assert_int_ne(second.status, 0);
    require_match(second.err, pattern);
    ck_assert_msg(!strstr(second.err, "Sanitizer"), "%.3000s", second.err);
    outcome_deinit(&second);
}

START_TEST(a_start_that_cannot_work_says_why)
{
    ask("OK *", "PUT q id=a 1h x");
    expect_refusal_to_start("127.0.0.1:0", server.data, "*another*");
    expect_refusal_to_start(server.address, scratch_folder(), "*127.0.0.1*in use*");
    expect_refusal_to_start("127.0.0.1:0", scratch_file("a-file", TEXT("")), "*a-file*");
    ask("OK *", "PUT q id=b 1h x");
    scene_restart(CRASH);
    expect_page("LIST q", "a b");
}
END_TEST

START_TEST(a_crash_with_an_empty_journal_is_harmless)
{
    scene_restart(CRASH);
    scene_restart(CRASH);
    ask("OK *", "PUT q id=a 1h x");
    scene_restart(CRASH);
    expect_page("LIST q", "a");
}
END_TEST

static const int stop_signals[] = {SIGTERM, SIGINT};

START_TEST(a_stop_answers_exactly_the_commands_that_it_took)
{
    long answered = 0;
    for (int i = 0; i < 3000; i++) {
        wire_send(producer, "PUT q 1h x");
        if (i == 1000) {
            wire_expect(producer, "OK *");
            answered++;
        }
        if (i == 2000)
            kill(server.child.pid, stop_signals[_i]);
    }
    for (; wire_reply_or_end(producer); answered++)
        require_match(producer->reply, "OK *");
    wire_close(producer);
    wire_close(worker);
    delayqd_finish(&server, 0, 0);
    scene_begin();
    ck_assert_int_eq(member_number(wire_json(producer, "STATS q"), "waiting"), answered);
}
END_TEST

START_TEST(a_client_that_does_not_read_cannot_prevent_a_stop)
{
    server.arguments = STRINGS("--stop-grace", "100ms");
    scene_restart(CLEAN_STOP);
    g_autofree char *payload = letters(PAYLOAD_BYTES_DEFAULT, 0);
    ask("OK *", "PUT q id=big 1h %s", payload);
    for (int i = 0; i < 50; i++)
        wire_send(worker, "GET q big");
    expect_daemon_to_sleep(50000);
    scene_restart(CLEAN_STOP);
    expect_page("LIST q", "big");
}
END_TEST

START_TEST(an_idle_daemon_does_not_wake)
{
    ask("OK *", "QUEUE q rate=1000/s expires=1h retain=1h");
    ask("OK *", "PUT q 1h x");
    ask("OK *", "PUT q cron=@yearly 2100-01-01T00:00Z x");
    ask("OK *", "PUT unwatched now x");
    ask_many(2, "OK *", "PUT q id=j# now x");
    work("OK", "SUB q lease=1h");
    expect_jobs("j0");
    expect_job("j1", 1);
    expect_daemon_to_sleep(1500000);
}
END_TEST

START_TEST(max_payload_is_an_option)
{
    server.variables = STRINGS("DELAYQD_MAX_PAYLOAD=4");
    scene_restart(CLEAN_STOP);
    ask("ERR too_big *", "PUT q 1h abcde");
    server.arguments = STRINGS("--max-payload", "5");
    scene_restart(CLEAN_STOP);
    ask("OK *", "PUT q 1h abcde");
    ask("ERR too_big *", "PUT q 1h abcdef");
}
END_TEST

START_TEST(a_connection_too_many_is_turned_away_until_there_is_room)
{
    server.arguments = STRINGS("--max-connections", "2");
    scene_restart(CLEAN_STOP);
    work("OK", "PING");
    struct wire *third = wire_open(server.port);
    wire_expect(third, "ERR full *");
    wire_expect_end(third);
    wire_close(third);

    wire_close(worker);
    wire_await(producer, "*\"connections\":1,*", "STATS");
    worker = wire_open(server.port);
    work("OK", "PING");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, a_start_that_cannot_work_says_why);
    tcase_add_test(tests, a_crash_with_an_empty_journal_is_harmless);
    tcase_add_loop_test(tests, a_stop_answers_exactly_the_commands_that_it_took, 0,
                        G_N_ELEMENTS(stop_signals));
    tcase_add_test(tests, a_client_that_does_not_read_cannot_prevent_a_stop);
    tcase_add_test(tests, an_idle_daemon_does_not_wake);
    tcase_add_test(tests, max_payload_is_an_option);
    tcase_add_test(tests, a_connection_too_many_is_turned_away_until_there_is_room);
}
