/* The dashboard in Chromium. dashboard.js has the steps. */

#include "tests/http/web.h"
#include "tests/support/suite.h"

START_TEST(every_action_works_in_a_browser)
{
    struct site open = {0}, guarded = {0};
    site_start(&open, NULL);
    site_start(&guarded, STRINGS("--token-file",
                                 rig_write(NULL, TOKEN_A " all\n" TOKEN_B " read prefix=own.\n")));
    g_autofree char *setup =
        g_strdup_printf("{\"open\":{\"port\":%d,\"http\":%d},\"guarded\":{\"port\":%d,\"http\":%d},"
                        "\"admin\":\"" TOKEN_A "\",\"reader\":\"" TOKEN_B "\"}",
                        open.daemon.port, open.port, guarded.daemon.port, guarded.port);
    struct child browser = child_start(STRINGS("node", "tests/http/dashboard.js", setup), NULL);
    /* A line for each step, and each has its own deadline. */
    g_autoptr(GString) lines = g_string_new("*");
    for (bool has_passed = false; !has_passed;) {
        g_autofree char *out =
            child_await(&browser, browser.out_path, g_string_append(lines, "\n*")->str);
        has_passed = g_str_has_suffix(out, "all passed\n");
    }
    struct outcome outcome = child_finish(&browser, 0);
    require(outcome.status == 0, "%.3000s", outcome.err);
    outcome_deinit(&outcome);
    site_stop(&open);
    site_stop(&guarded);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, every_action_works_in_a_browser);
}
