/* Real replies against the description. tests/openapi/ has the linter and the generated client. */

#include "daemon/api/operations.h"
#include "tests/http/web.h"
#include "tests/support/suite.h"

START_TEST(replies_are_as_described)
{
    struct site site = {0};
    site_start(&site, NULL);
    web_run_script("tests/http/replies.js", site.port);
    site_stop(&site);
}
END_TEST

START_TEST(each_command_that_needs_no_connection_has_a_path_of_its_own)
{
    bool has_path[VERB_COUNT] = {0};
    for (const struct operation *one = operations(); *one->name; one++) {
        has_path[one->verb] = true;
        for (const struct operation *other = operations(); other < one; other++)
            require(!g_str_equal(one->name, other->name) &&
                        (one->resource != other->resource || one->method != other->method ||
                         !g_str_equal(one->word, other->word)),
                    "%s and %s clash", one->name, other->name);
    }
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        require(has_path[verb] || command_specs[verb].needs_connection, "%s has no path",
                command_specs[verb].name.data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, replies_are_as_described);
    tcase_add_test(tests, each_command_that_needs_no_connection_has_a_path_of_its_own);
}
