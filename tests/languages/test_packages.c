/* Each client's generated file, own tests and manual page. */
#include "tests/support/delayqd.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

static const char *const generated_files[] = {"client/python/delayq/options.py",
                                              "client/node/src/options.ts", "client/go/options.go",
                                              "client/java/src/main/java/delayq/Option.java"};

START_TEST(what_is_generated_is_up_to_date)
{
    const char *path = generated_files[_i];
    struct outcome printed =
        child_run(STRINGS(built_program("client-tables"), path), NULL, TEXT(""));
    g_autofree char *committed = file_contents(path, NULL);
    require(strcmp(printed.out, committed) == 0, "%s is out of date: run `make docs`", path);
    outcome_deinit(&printed);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, what_is_generated_is_up_to_date, 0, G_N_ELEMENTS(generated_files));
}
