/* Every seed keeps the properties of its target. The input of each finding is among the seeds. */

#include "tests/fuzz/targets.h"
#include "tests/support/require.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <glob.h>

static const struct {
    const char *seeds;
    fuzz_target *run;
} targets[] = {
    {"tests/fuzz/seeds/commands/*", fuzz_commands}, {"tests/fuzz/seeds/times/*", fuzz_times},
    {"tests/fuzz/seeds/cron/*", fuzz_cron},         {"tests/fuzz/seeds/journal/*", fuzz_journal},
    {"tests/fuzz/seeds/replies/*", fuzz_replies},   {"tests/fuzz/seeds/api/*", fuzz_api},
};

START_TEST(seeds_keep_the_properties)
{
    glob_t seeds;
    ck_assert_int_eq(glob(targets[_i].seeds, 0, NULL, &seeds), 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        size_t size;
        char *input = file_contents(seeds.gl_pathv[i], &size);
        ck_assert_msg(targets[_i].run((uint8_t *)input, size) == 0, "%s", seeds.gl_pathv[i]);
        g_free(input);
    }
    globfree(&seeds);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, seeds_keep_the_properties, 0, G_N_ELEMENTS(targets));
}
