#include "tests/client/cli.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <sys/stat.h>

#define WORK(...) cli_start(STRINGS("work", "q", __VA_ARGS__))
/* Says that it has started, and runs until the file named by its argument exists. */
#define GATED(gate)                                                                                \
    "--", "sh", "-c", "echo $DELAYQ_ID; until [ -e \"$0\" ]; do sleep 0.01; done", gate

static const char *closed_gate(void)
{
    return scratch_path(scratch_folder(), "gate");
}

static void open_gate(const char *gate)
{
    ck_assert(g_file_set_contents(gate, "", 0, NULL));
}

static void await_output(const struct child *child, const char *pattern)
{
    g_free(child_await(child, child->out_path, pattern));
}

START_TEST(the_command_gets_the_payload_and_the_facts_as_data)
{
    enum { PAYLOAD_BYTES = 300000 };
    GString *payload = g_string_new("");
    while (payload->len < PAYLOAD_BYTES)
        g_string_append_len(payload, cli_binary_payload().data, (gssize)cli_binary_payload().size);
    const char *sent = scratch_file("sent", (struct text){payload->str, payload->len});
    g_string_free(payload, true);
    cli_prints("*", "put", "q", "--id", "$(exit);'", "@1000.5", "--file", sent);

    static const char script[] = "cmp - \"$0\" && echo \"$1\" && env | grep ^DELAYQ_ | sort";
    struct child work = WORK("--", "sh", "-c", script, sent, "$DELAYQ_ID -j *");
    wire_await(cli_wire, "*\"acked\":1,*", "STATS");
    cli_check(child_finish(&work, SIGTERM), 0,
              "$DELAYQ_ID -j ?\nDELAYQ_ATTEMPT=1\n*DELAYQ_DUE=1970-01-01T00:16:40.5Z\n*"
              "DELAYQ_ID=$(exit);'\n*DELAYQ_QUEUE=q\nDELAYQ_SERVER=127.0.0.1:*\n",
              "");
}
END_TEST

START_TEST(a_failure_keeps_the_end_of_stderr)
{
    wire_ask(cli_wire, "OK *", "QUEUE q attempts=1");
    wire_ask(cli_wire, "OK *",
             "PUT q id=loud now seq 50000 >&2; printf 'no \"luck\"\\377\\n' >&2; exit 3");
    wire_ask(cli_wire, "OK *", "PUT q id=killed now kill -9 $$");
    struct child work = WORK("--", "sh");
    wire_await(cli_wire, "*\"dead\":2,*", "STATS q");
    require_match(member_string(wire_json(cli_wire, "GET q loud"), "last_error"),
                  "exit status 3: * 49999 50000 no \"luck\"\\xff");
    require_match(member_string(wire_json(cli_wire, "GET q killed"), "last_error"),
                  "signal 9, Killed");
    cli_check(child_finish(&work, SIGTERM), 0, "",
              "1\n2\n*\n50000\n*delayq: loud in q failed on attempt 1: exit status 3\n*");
}
END_TEST

START_TEST(a_command_can_give_up_or_run_out_of_time)
{
    wire_ask(cli_wire, "OK *", "QUEUE q backoff=1h");
    wire_ask(cli_wire, "OK *", "PUT q id=hopeless now exit 65");
    wire_ask(cli_wire, "OK *", "PUT q id=unlucky now exit 64");
    wire_ask(cli_wire, "OK *", "PUT q id=slow now trap 'exit 0' TERM; sleep 100 & wait");
    struct child work = WORK("--job-timeout", "1s", "--give-up-status", "65", "--", "sh");
    wire_await(cli_wire, "*\"waiting\"*\"last_error\":\"timed out\"*", "GET q slow");
    wire_ask(cli_wire, "*\"dead\"*exit status 65*", "GET q hopeless");
    wire_ask(cli_wire, "*\"waiting\"*exit status 64*", "GET q unlucky");
    cli_check(child_finish(&work, SIGTERM), 0, "", "*slow in q failed on attempt 1: timed out\n");
}
END_TEST

START_TEST(jobs_run_side_by_side_outlast_their_leases_and_finish_on_sigterm)
{
    const char *gate = closed_gate();
    for (int i = 0; i < 4; i++)
        wire_ask(cli_wire, "OK *", "PUT q id=%d now x", i);
    struct child work = WORK("-j", "2", "--prefetch", "3", "--lease", "600ms", GATED(gate));
    await_output(&work, "?\n?\n");
    kill(work.pid, SIGTERM);
    wire_await(cli_wire, "*\"ready\":2,\"leased\":2,*", "STATS q");
    pass_time_until(steady_now_us() + 900 * US_PER_MS);
    open_gate(gate);
    cli_check(child_finish(&work, 0), 0, "?\n?\n", "delayq: finishing 2 running jobs; *short\n");
    cli_prints("2\tready\t*\t0\t\t\n3\tready\t*\t0\t\t\n", "list", "q");
}
END_TEST

START_TEST(a_second_signal_ends_the_commands_and_costs_no_attempt)
{
    wire_ask(cli_wire, "OK *", "PUT q id=a now x");
    struct child work = WORK(GATED(closed_gate()));
    await_output(&work, "a\n");
    kill(work.pid, SIGTERM);
    g_free(child_await(&work, work.err_path, "*finishing*"));
    cli_check(child_finish(&work, SIGTERM), 0, "a\n", "*");
    cli_prints("a\tready\t*\t0\t\t\n", "list", "q");
}
END_TEST

/* Jobs come in order, so once `after` has started, the second delivery of `a` has been read. */
static void expect_one_run_of_a(struct child *work, const char *gate, const char *notices)
{
    wire_ask(cli_wire, "OK *", "PUT q id=after now x");
    await_output(work, "a\nafter\n");
    open_gate(gate);
    wire_await(cli_wire, "*\"acked\":2,*", "STATS");
    cli_check(child_finish(work, SIGTERM), 0, "a\nafter\n", notices);
}

START_TEST(a_job_that_outlasts_a_restart_runs_once)
{
    const char *gate = closed_gate();
    wire_ask(cli_wire, "OK *", "PUT q id=a now x");
    struct child work = WORK("-j", "3", GATED(gate));
    await_output(&work, "a\n");
    cli_restart_daemon();
    expect_one_run_of_a(&work, gate,
                        "delayq: cannot reach *; trying again\ndelayq: connected to * again\n");
}
END_TEST

START_TEST(after_a_clean_restart_a_busy_worker_takes_no_more_until_it_is_free)
{
    cli_teardown();
    cli_daemon.arguments = STRINGS("--stop-grace", "0s");
    delayqd_start(&cli_daemon);
    cli_prints("a\t*", "put", "q", "--id", "a", "now", "x");
    const char *gate = closed_gate();
    struct child work = WORK(GATED(gate));
    await_output(&work, "a\n");
    cli_prints("b\t*", "put", "q", "--id", "b", "now", "x");
    delayqd_stop(&cli_daemon);
    delayqd_start(&cli_daemon);
    cli_wire = wire_open(cli_daemon.port);
    g_free(child_await(&work, work.err_path, "*connected to * again\n"));
    wire_ask(cli_wire, "*\"ready\":1,\"leased\":1,*\"subscribers\":0,*", "STATS q");
    open_gate(gate);
    wire_await(cli_wire, "*\"delivered\":1,\"acked\":2,*", "STATS q");
    cli_check(child_finish(&work, SIGTERM), 0, "a\nb\n", "*again\n");
}
END_TEST

START_TEST(a_job_whose_lease_ran_out_runs_once)
{
    const char *gate = closed_gate();
    wire_ask(cli_wire, "OK *", "PUT q id=a now x");
    struct child work = WORK("-j", "3", "--lease", "1s", GATED(gate));
    await_output(&work, "a\n");
    kill(work.pid, SIGSTOP);
    wire_await(cli_wire, "*\"delivered\":2,*", "STATS q");
    kill(work.pid, SIGCONT);
    expect_one_run_of_a(&work, gate, "");
}
END_TEST

START_TEST(a_command_that_cannot_run_costs_no_attempt)
{
    wire_ask(cli_wire, "OK *", "PUT q id=a now x");
    cli_fails(2, "*no program 'no such program'*", "work", "q", "--", "no such program");
    cli_fails(2, "*delayq work q -- true\n", "work", "q", "true");
    const char *script = scratch_file("script", TEXT("echo no interpreter is named\n"));
    ck_assert_int_eq(chmod(script, 0700), 0);
    cli_fails(5, "*A script needs a #! line\n", "work", "q", "--", script);
    cli_prints("a\tready\t*\t0\t\t\n", "list", "q");
}
END_TEST

/* Both write more than a pipe holds, to a reader that does not read. */
static const char *const stalled[] = {"sub q --lease 600ms",
                                      "work q --lease 600ms -- tee /dev/stderr 2>&1 >/dev/null"};

START_TEST(a_stalled_reader_does_not_cost_the_lease)
{
    const char *gate = closed_gate();
    cli_check(cli_shell("head -c 900000 /dev/zero | delayq put q --id a now", NULL), 0, "a\t*", "");
    g_autofree char *script = g_strdup_printf(
        "exec delayq 3> >(until [ -e \"$0\" ]; do sleep 0.01; done; cat >/dev/null) >&3 %s",
        stalled[_i]);
    g_auto(GStrv) variables = cli_variables(NULL);
    struct child child =
        child_start(STRINGS("bash", "-c", script, gate), (const char *const *)variables);
    wire_await(cli_wire, "*\"leased\":1,*", "STATS q");
    pass_time_until(steady_now_us() + 900 * US_PER_MS);
    wire_ask(cli_wire, "*\"leased\":1,*\"delivered\":1,*", "STATS q");
    open_gate(gate);
    wire_await(cli_wire, "*\"delivered\":1,\"acked\":1,*", "STATS q");
    cli_check(child_finish(&child, SIGTERM), 0, "", "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_test(tests, the_command_gets_the_payload_and_the_facts_as_data);
    tcase_add_test(tests, a_failure_keeps_the_end_of_stderr);
    tcase_add_test(tests, a_command_can_give_up_or_run_out_of_time);
    tcase_add_test(tests, jobs_run_side_by_side_outlast_their_leases_and_finish_on_sigterm);
    tcase_add_test(tests, a_second_signal_ends_the_commands_and_costs_no_attempt);
    tcase_add_test(tests, a_job_that_outlasts_a_restart_runs_once);
    tcase_add_test(tests, after_a_clean_restart_a_busy_worker_takes_no_more_until_it_is_free);
    tcase_add_test(tests, a_job_whose_lease_ran_out_runs_once);
    tcase_add_test(tests, a_command_that_cannot_run_costs_no_attempt);
    tcase_add_loop_test(tests, a_stalled_reader_does_not_cost_the_lease, 0, G_N_ELEMENTS(stalled));
}
