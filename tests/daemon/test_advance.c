/* delayqd --test-clock, and ADVANCE. */
#include "tests/support/delayqd.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

#include <signal.h>
#include <unistd.h>

static struct child tested;
static struct wire *wire;
static const char *temporary;

static void start(void)
{
    temporary = scratch_folder();
    g_autofree char *variable = g_strconcat("TMPDIR=", temporary, NULL);
    tested = child_start(STRINGS(built_program("delayqd"), "--test-clock", "--listen",
                                 "127.0.0.1:0", "--stop-grace", "0s"),
                         STRINGS(variable));
    g_autofree char *log = child_await(&tested, tested.err_path, "*listening on 127.0.0.1:*\n");
    wire = wire_open(atoi(strrchr(log, ':') + 1));
}

static void stop(void)
{
    wire_close(wire);
    struct outcome outcome = child_finish(&tested, SIGTERM);
    require(outcome.status == 0, "%s", outcome.err);
    outcome_deinit(&outcome);
    ck_assert_msg(rmdir(temporary) == 0, "its data is left");
}

static long advance(const char *when)
{
    return member_number(wire_json(wire, "ADVANCE %s", when), "now_ms");
}

START_TEST(the_clock_stands_still_and_moves_exactly)
{
    start();
    long began_ms = advance("0");
    ck_assert_int_eq(began_ms % 1000, 0);
    ck_assert_int_lt(labs(began_ms - wall_now_us() / US_PER_MS), PATIENCE_US / US_PER_MS);
    wire_ask(wire, "OK *", "PUT q id=soon 1ms x");
    wire_ask(wire, "OK *", "PUT q id=delay 30d x");
    wire_ask(wire, "OK *", "PUT q id=instant @%ldms x", began_ms + 30 * 86400000L);
    /* A wait is in real time, so this also shows that real time brings no job. */
    wire_ask(wire, "OK {\"jobs\":[]}", "TAKE q wait=50ms");
    advance("29d23h59m59.999999s");
    wire_ask(wire, "OK {\"waiting\":2,\"ready\":1,*", "STATS q");
    ck_assert_int_eq(advance("1us"), began_ms + 30 * 86400000L);
    wire_ask(wire, "OK {\"waiting\":0,\"ready\":3,*", "STATS q");

    wire_send(wire, "ADVANCE 2090-01-01T00:00Z\r\nPUT q 1s x");
    wire_expect(wire, "OK {\"now\":\"2090-01-01T00:00:00Z\",\"now_ms\":3786912000000}");
    wire_expect(wire, "OK * 3786912001000");
    wire_ask(wire, "ERR range *forwards*", "ADVANCE 2089-01-01T00:00Z");
    wire_ask(wire, "ERR range *100 years*", "ADVANCE 36000d");
    wire_ask(wire, "ERR syntax *", "ADVANCE 2091-01-01T00:00");
    wire_ask(wire, "ERR syntax *", "ADVANCE");
    kill(tested.pid, SIGHUP);
    g_free(child_await(&tested, tested.err_path, "*reloaded the settings\n"));
    stop();
}
END_TEST

START_TEST(it_answers_once_all_that_fell_due_is_ready)
{
    enum { JOBS = 20000 };
    start();
    for (int i = 0; i < JOBS; i++)
        wire_send(wire, "PUT q%d %ds x", i % 100, i + 1);
    for (int i = 0; i < JOBS; i++)
        wire_expect(wire, "OK *");
    wire_send(wire, "ADVANCE 1d\r\nSTATS");
    wire_expect(wire, "OK {*");
    wire_expect(wire, "OK {\"waiting\":0,\"ready\":20000,*");
    stop();
}
END_TEST

START_TEST(leases_and_retries_follow_it)
{
    start();
    wire_ask(wire, "OK *", "PUT q backoff=1h,1h 0 x");
    wire_ask(wire, "OK", "SUB q lease=1m");
    wire_job(wire);
    advance("2m");
    wire_ask(wire, "OK", "NACK %ld", wire_job(wire)->tag);
    wire_ask(wire, "OK", "UNSUB q");
    advance("59m");
    wire_ask(wire, "OK {\"jobs\":[]}", "TAKE q");
    advance("1m");
    wire_ask(wire, "*\"attempts\":3,*", "TAKE q lease=1m");
    advance("2m");
    wire_ask(wire, "*\"leased\":0,*", "STATS q");
    stop();
}
END_TEST

START_TEST(real_jobs_are_safe_from_it)
{
    struct delayqd ordinary = {.variables = STRINGS("DELAYQD_TEST_CLOCK=1")};
    delayqd_start(&ordinary);
    wire = wire_open(ordinary.port);
    wire_ask(wire, "ERR unknown *--test-clock*", "ADVANCE 1h");
    wire_close(wire);
    delayqd_stop(&ordinary);

    const char *program = built_program("delayqd");
    const char *config = scratch_file("conf", TEXT("data = absent\n"));
    struct outcome refusals[] = {
        child_run(STRINGS(program, "--test-clock", "--data", ordinary.data), NULL, TEXT("")),
        child_run(STRINGS(program, "--test-clock", "--config", config), NULL, TEXT("")),
        child_run(STRINGS(program, "--test-clock"), STRINGS("DELAYQD_POSTGRES=host=/absent"),
                  TEXT("")),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        ck_assert_int_eq(refusals[i].status, 2);
        require_match(refusals[i].err, "*--test-clock*temporary folder*");
        outcome_deinit(&refusals[i]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_clock_stands_still_and_moves_exactly);
    tcase_add_test(tests, it_answers_once_all_that_fell_due_is_ready);
    tcase_add_test(tests, leases_and_retries_follow_it);
    tcase_add_test(tests, real_jobs_are_safe_from_it);
}
