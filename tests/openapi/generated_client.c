/* make test-openapi: the description passes a linter, and a client that is generated from it works
 * with a daemon and with a cluster. */

#include "tests/cluster/rig.h"
#include "tests/http/web.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

START_TEST(a_generated_client_runs_the_life_of_a_job)
{
    struct site site = {0};
    site_start(&site, NULL);
    const char *folder = scratch_folder();
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d", site.port);
    struct child tools = child_start(STRINGS("tests/openapi/run", folder, url), NULL);
    /* Each has its own deadline. */
    for (const char *const *step = STRINGS("*linted\n*", "*generated\n*"); *step; step++)
        g_free(child_await(&tools, tools.out_path, *step));
    struct outcome outcome = child_finish(&tools, 0);
    require(outcome.status == 0, "%.2000s%.1000s", outcome.out, outcome.err);
    outcome_deinit(&outcome);
    web_run_script(scratch_path(folder, "life.js"), site.port);
    site_stop(&site);

    struct rig rig = {.arguments = STRINGS("--http", "127.0.0.1:0")};
    rig_start(&rig, 2);
    int node = rig_other_than(&rig, rig_owner_of(&rig, "shop/orders"));
    int port = rig_port_after(&rig.nodes[node].child, "serving HTTP on 127.0.0.1:");
    web_run_script(scratch_path(folder, "life.js"), port);
    web_run_script("tests/http/replies.js", port);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 180);
    tcase_add_test(tests, a_generated_client_runs_the_life_of_a_job);
}
