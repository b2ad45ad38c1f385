#include "bench/harness/plots.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

static char *drawn(struct plots *plots, const char *file)
{
    const char *folder = scratch_folder();
    ck_assert(plots_write(plots, folder, NULL));
    g_autofree char *path = g_build_filename(folder, file, NULL);
    char *svg = NULL;
    g_file_get_contents(path, &svg, NULL, NULL);
    return svg;
}

static void expect_match(const char *svg, const char *pattern)
{
    ck_assert_msg(svg && g_pattern_match_simple(pattern, svg), "no %s in %s", pattern, svg);
}

START_TEST(costs_lie_on_logarithmic_axes)
{
    struct plots *plots = plots_create();
    plots_cost(plots, COST_PUT_US, "a<b", 1000, 1);
    plots_cost(plots, COST_PUT_US, "a<b", 10000, 10);
    plots_cost(plots, COST_PUT_US, "a<b", 100000, 100);
    g_autofree char *svg = drawn(plots, "cost.svg");
    expect_match(svg,
                 "*>1k<*>100k<*>1 µs<*>100 µs<*' 64.0,304.0 166.0,184.0 268.0,64.0'*>a&lt;b<*");
    g_autofree char *other = drawn(plots, "lateness.svg");
    ck_assert_ptr_null(other);
    plots_destroy(plots);
}
END_TEST

START_TEST(one_late_job_in_a_hundred_shows_only_at_the_end)
{
    struct plots *plots = plots_create();
    for (int i = 0; i < 100; i++)
        g_array_append_vals(plots_lateness(plots, "delayqd"), &(int64_t){i == 7 ? 1000 : 10}, 1);
    g_autofree char *svg = drawn(plots, "lateness.svg");
    expect_match(svg, "*>0%<*>99%<*>10 µs<*>1 ms<*' 64.0,424.0 * 466.0,424.0 * 868.0,64.0'*");
    plots_destroy(plots);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, costs_lie_on_logarithmic_axes);
    tcase_add_test(tests, one_late_job_in_a_hundred_shows_only_at_the_end);
}
