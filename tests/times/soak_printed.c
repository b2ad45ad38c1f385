/* Six programs print instants and durations in their usual ways. Each line has what is expected,
 * a tab, and the text: "instant 1803936615000000", or the pattern of a refusal. */

#include "protocol/times.h"
#include "tests/cluster/postgres.h"
#include "tests/support/suite.h"

#include <stdio.h>

static void check_printed(const char *const *command)
{
    static const char *const kinds[] = {[WHEN_DELAY] = "delay",
                                        [WHEN_INSTANT] = "instant",
                                        [WHEN_LOCAL] = "local",
                                        [WHEN_DEAD] = ""};
    struct outcome printed = child_run(command, NULL, TEXT(""));
    ck_assert_msg(printed.status == 0, "%s", printed.err);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(printed.out), "\n", 0);
    int read = 0, refused = 0, wrong = 0;
    for (char **line = lines; *line; line++) {
        char *text = *line, *expected = strsep(&text, "\t");
        struct when when;
        struct error err;
        bool is_read = when_parse(text_of(text), &when, &err);
        g_autofree char *got = is_read
                                   ? g_strdup_printf("%s %jd", kinds[when.kind], (intmax_t)when.us)
                                   : g_strdup(err.message);
        ++*(is_read ? &read : &refused);
        if (!g_pattern_match_simple(expected, got) && ++wrong)
            printf("%s\n  expected %s\n  got %s\n", text, expected, got);
    }
    printf("%s: %d read, %d refused, %d wrong\n", command[0], read, refused, wrong);
    fflush(stdout);
    ck_assert(read > 10 && !wrong);
    outcome_deinit(&printed);
}

START_TEST(what_programs_print_is_read_or_refused_for_its_cause)
{
    static const char *const commands[][4] = {
        {"python3", "tests/times/print.py"},
        {"java", "tests/times/Print.java"},
        {"node", "tests/times/print.js"},
        {"go", "run", "tests/times/print.go"},
        {"tests/times/print.sh"},
    };
    check_printed(commands[_i]);
}
END_TEST

START_TEST(so_is_what_postgresql_prints)
{
    struct postgres postgres = {0};
    postgres_start(&postgres);
    check_printed(STRINGS("psql", "-XqAt", "-F\t", "-vON_ERROR_STOP=1", "-ftests/times/print.sql",
                          postgres.conninfo));
    postgres_stop(&postgres);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, what_programs_print_is_read_or_refused_for_its_cause, 0, 5);
    tcase_add_test(tests, so_is_what_postgresql_prints);
}
