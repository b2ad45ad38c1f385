/* The whole benchmark at a tiny size. No figure is judged, only that each can be had. */

#include "tests/support/child.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define BENCH(scratch, ...)                                                                        \
    STRINGS(built_program("bench/bench"), "--scratch", scratch, "--runs=1", "--seconds=0.02",      \
            "--jobs=100", "--large=1500", __VA_ARGS__)

static void expect_outcome(struct outcome outcome, int status, const char *pattern)
{
    g_autofree char *said = g_strconcat(outcome.err, outcome.out, NULL);
    require(outcome.status == status && g_pattern_match_simple(pattern, said),
            "wanted status %d and \"%s\", got %d and:\n%s", status, pattern, outcome.status, said);
    outcome_deinit(&outcome);
}

static void expect_run(const char *first, const char *second, int status, const char *pattern)
{
    const char *scratch = scratch_folder();
    expect_outcome(child_run(BENCH(scratch, first, second), NULL, TEXT("")), status, pattern);
    ck_assert_msg(rmdir(scratch) == 0, "files are left");
}

static const struct {
    const char *first, *second;
    int status;
    const char *pattern;
} runs[] = {
    {"--rows=PUT, 50", "--peers=floor,redis-lazy", 0,
     "*| delayqd | floor | redis-lazy |*x floor | *"},
    {"--only=replace,cancel,deliver,restart", "--peers=redis-sync,beanstalkd", 0,
     "*| redis-sync | beanstalkd-sync | beanstalkd-lazy |*| replace*| CANCEL*| deliver*| restart*"},
    {"--rows=lateness p99, 10", "--peers=floor", 0, "*| delayqd | floor |*| lateness p50 | us | *"},
    {"--only=commands", "--peers=none", 0, "*| small | large |*| expiry of all | us | *"},
    {"--only=ports", "--peers=none", 0,
     "*| TLS | HTTP | HTTPS |*| a scrape of 100 queues | us | *"},
    {"--rows=JSON, ", "--peers=none", 0,
     "*| delayqd | JSON | JSON 1,000 |*4 batches*TAKE and ACK*5,000 wait*"},
    {"--only=width", "--peers=none", 0, "*| PUT, generated ids | /s | *1,000 subscribers*"},
    {"--only=scale", NULL, 0, "*| jobs | large |*| CPU while idle*The group scale took *"},
    {"--only=huge", NULL, 0, "*| pending | jobs | 15,000 |*"},
    {"--only=overflow", "--times-ram=1e6", 1, "*| failed |*it needs * GB of disk*"},
    {"--plots=/dev/null/plots", NULL, 2, "*--plots: cannot make /dev/null/plots*"},
    {"--only=putt", NULL, 2, "*\"putt\" is not one of the choices*  put *"},
    {"--peers=red", NULL, 2, "*\"red\" is not one of the choices*redis-sync*"},
    {"--runs=0", NULL, 2, "*--runs must be from 1 to*"},
    {"--rows=no such row", NULL, 2, "*no row to run*"},
    {"--daemon=false", "--only=drain", 1, "*| failed |*false failed*"},
};

START_TEST(it_reports_or_refuses)
{
    expect_run(runs[_i].first, runs[_i].second, runs[_i].status, runs[_i].pattern);
}
END_TEST

START_TEST(a_daemon_that_loses_its_jobs_fails_the_row)
{
    g_autofree char *script = g_strdup_printf(
        "#!/bin/sh\nexec '%s' \"$1\" \"$2\" --data \"$4$$\"\n", built_program("delayqd"));
    const char *forgetful = scratch_file("forgetful", text_of(script));
    ck_assert_int_eq(chmod(forgetful, 0700), 0);
    expect_outcome(
        child_run(BENCH(scratch_folder(), "--only=restart", "--peers=none", "--daemon", forgetful),
                  NULL, TEXT("")),
        1, "*| failed |*holds 0 jobs, but should hold 100*");
}
END_TEST

START_TEST(an_interrupt_leaves_nothing_behind)
{
    const char *scratch = scratch_folder();
    struct child bench = child_start(BENCH(scratch, "--only=cancel", "--wait=600"), NULL);
    g_autofree char *said = child_await(&bench, bench.err_path, "delayqd has pid *\n");
    g_autofree char *process = g_strconcat("/proc", strrchr(g_strchomp(said), ' '), NULL);
    g_strdelimit(process, " ", '/');
    ck_assert_int_eq(access(process, F_OK), 0);
    expect_outcome(child_finish(&bench, SIGINT), 130, "*");
    ck_assert_int_ne(access(process, F_OK), 0);
    ck_assert_msg(rmdir(scratch) == 0, "files are left");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, it_reports_or_refuses, 0, G_N_ELEMENTS(runs));
    tcase_add_test(tests, a_daemon_that_loses_its_jobs_fails_the_row);
    tcase_add_test(tests, an_interrupt_leaves_nothing_behind);
}
