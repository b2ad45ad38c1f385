/* What only the real program shows: exit codes, streams, and settings that take effect. */

#include "tests/support/delayqd.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

START_TEST(check_config_answers_with_its_exit_code)
{
    const char *program = built_program("delayqd");
    struct outcome good = child_run(
        STRINGS(program, "--check-config", "--config", "conf/delayqd.conf"), NULL, TEXT(""));
    ck_assert_int_eq(good.status, 0);
    ck_assert_str_eq(good.out, "conf/delayqd.conf: OK\n");
    ck_assert_str_eq(good.err, "");
    outcome_deinit(&good);

    const char *file = scratch_file("delayqd.conf", TEXT("\n\nlisen = 127.0.0.1:0\n"));
    struct outcome bad =
        child_run(STRINGS(program, "--check-config", "--config", file), NULL, TEXT(""));
    ck_assert_int_eq(bad.status, 2);
    ck_assert_str_eq(bad.out, "");
    require_match(bad.err, "delayqd: */delayqd.conf:3: unknown key*did you mean listen?\n");
    outcome_deinit(&bad);
}
END_TEST

START_TEST(the_file_and_the_variables_take_effect)
{
    const char *file = scratch_file("delayqd.conf", TEXT("max-payload = 2\n"));
    struct delayqd daemon = {.arguments = STRINGS("--config", file),
                             .variables = _i ? STRINGS("DELAYQD_MAX_PAYLOAD=3") : NULL};
    delayqd_start(&daemon);
    struct wire *wire = wire_open(daemon.port);
    wire_ask(wire, _i ? "OK *" : "ERR too_big *", "PUT q 1h abc");
    wire_ask(wire, "ERR too_big *", "PUT q 1h abcd");
    wire_close(wire);
    delayqd_stop(&daemon);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, check_config_answers_with_its_exit_code);
    tcase_add_loop_test(tests, the_file_and_the_variables_take_effect, 0, 2);
}
