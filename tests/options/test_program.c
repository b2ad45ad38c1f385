/* What only the real program shows: exit codes, streams, and settings that take effect. */

#include "tests/net/rig.h"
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

#define TOKEN "hunter2-0123456789abcdef"

/* As secrets get into variables: typed, from a file of either kind, and from --make-token. */
static const char *const token_variables[] = {"DELAYQD_TOKEN=" TOKEN, "DELAYQD_TOKEN=" TOKEN "\r\n",
                                              "DELAYQD_TOKEN=" TOKEN " all\n"};

START_TEST(a_token_in_a_variable_is_needed_and_has_all_rights)
{
    struct delayqd daemon = {.variables = STRINGS(token_variables[_i])};
    delayqd_start(&daemon);
    struct wire *wire = wire_open(daemon.port);
    wire_ask(wire, "ERR auth *", "STATS");
    wire_close(wire);
    rig_reload(&daemon, RELOADED);
    wire = wire_open(daemon.port);
    wire_ask(wire, "OK", "AUTH " TOKEN);
    wire_ask(wire, "OK *", "PUT q 1h x");
    wire_ask(wire, "OK 1", "PURGE q");
    wire_close(wire);
    delayqd_stop(&daemon);
}
END_TEST

static const struct {
    const char *variable, *message;
} token_refusals[] = {
    {"DELAYQD_TOKEN=", "*needs tokens*pass -e DELAYQD_TOKEN\n"},
    {"DELAYQD_TOKEN=hunter2", "*DELAYQD_TOKEN must hold a token, which is 16 to *"},
    {"DELAYQD_TOKEN=\"" TOKEN "\"", "*with no quotes*"},
    {"DELAYQD_TOKEN=" TOKEN " read", "*one token, with all rights*"},
    {"DELAYQD_TOKEN=" TOKEN "\n" TOKEN "2", "*one token, with all rights*"},
};

START_TEST(an_open_port_is_refused_without_a_good_token)
{
    struct outcome outcome =
        child_run(STRINGS(built_program("delayqd"), "--check-config", "--listen", "0.0.0.0:0"),
                  STRINGS(token_refusals[_i].variable), TEXT(""));
    ck_assert_int_eq(outcome.status, 2);
    require_match(outcome.err, token_refusals[_i].message);
    ck_assert_ptr_null(strstr(outcome.err, "hunter"));
    outcome_deinit(&outcome);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_token_in_a_variable_is_needed_and_has_all_rights, 0,
                        G_N_ELEMENTS(token_variables));
    tcase_add_loop_test(tests, an_open_port_is_refused_without_a_good_token, 0,
                        G_N_ELEMENTS(token_refusals));
    tcase_add_test(tests, check_config_answers_with_its_exit_code);
    tcase_add_loop_test(tests, the_file_and_the_variables_take_effect, 0, 2);
}
