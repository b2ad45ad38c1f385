#include "bench/harness/report.h"
#include "tests/support/suite.h"

#include <string.h>

static const struct row speed = {
    "put", "/s",
    .goals = {{SYNCING_PEERS, .times = 2}, {LAZY_PEERS, .times = 2}, {"floor", .times = 1}}};
static const struct row size = {"ram", "B",
                                .goals = {{.bound = 72}, {.bound = 50}, {ALL_PEERS, .times = 4}}};

static void add_runs(struct report *report, const char *column, double a, double b, double c)
{
    report_figure(report, "T", &speed, column, a);
    report_figure(report, "T", &speed, column, b);
    report_figure(report, "T", &speed, column, c);
}

static void expect_lines(struct report *report, const char *lines)
{
    g_autofree char *markdown = report_markdown(report);
    ck_assert_msg(strstr(markdown, lines), "no \"%s\" in:\n%s", lines, markdown);
}

START_TEST(ratios_are_medians_of_pairs_against_the_best_peer)
{
    struct report *report = report_create();
    add_runs(report, "delayqd", 9000, 1000, 2000);
    add_runs(report, "slow-sync", 10, 20, 30);
    add_runs(report, "fast-sync", 3000, 250, 2000);
    add_runs(report, "fast-lazy", 9000, 1000, 1000);
    expect_lines(report, "| put | /s | 2,000 | 20.0 | 2,000 | 1,000 | 3.00x | 1.00x |\n");
    expect_lines(report, "| put | 2x best syncing peer | 3.00x fast-sync | met |\n"
                         "| put | 2x best lazy peer | 1.00x fast-lazy | **missed** |\n"
                         "| put | 1x floor | | not measured |\n");
    ck_assert(!report_has_failures(report));
    report_destroy(report);
}
END_TEST

START_TEST(less_is_better_for_a_cost)
{
    struct report *report = report_create();
    report_figure(report, "T", &size, "delayqd", 60);
    report_figure(report, "T", &size, "fat-sync", 600);
    report_figure(report, "T", &size, "lean-lazy", 300);
    expect_lines(report, "| ram | at most 72.0 B | 60.0 | met |\n"
                         "| ram | at most 50.0 B | 60.0 | **missed** |\n"
                         "| ram | 4x best peer | 5.00x lean-lazy | met |\n");
    report_destroy(report);
}
END_TEST

START_TEST(a_peer_that_fails_is_no_victory)
{
    struct report *report = report_create();
    add_runs(report, "delayqd", 900, 900, 900);
    add_runs(report, "slow-sync", 10, 10, 10);
    report_figure(report, "T", &speed, "fast-sync", 800);
    report_failure(report, "T", &speed, "fast-sync", "it\nbroke");
    expect_lines(report, "| put | /s | 900 | 10.0 | failed | | |\n");
    expect_lines(report, "| put | 2x best syncing peer | | not measured |\n");
    expect_lines(report, "- fast-sync: it broke\n");
    ck_assert(report_has_failures(report));
    report_destroy(report);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, ratios_are_medians_of_pairs_against_the_best_peer);
    tcase_add_test(tests, less_is_better_for_a_cost);
    tcase_add_test(tests, a_peer_that_fails_is_no_victory);
}
