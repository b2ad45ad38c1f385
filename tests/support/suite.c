#include "tests/support/suite.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

enum { TEST_TIMEOUT_S = 60 };

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    Suite *suite = suite_create(program_invocation_short_name);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TEST_TIMEOUT_S);
    add_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
