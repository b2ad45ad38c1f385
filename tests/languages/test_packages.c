/* Each client's generated file, own tests and manual page. */
#include "tests/languages/drivers.h"
#include "tests/support/delayqd.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

#include <signal.h>
#include <unistd.h>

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

static struct delayqd daemon_under_test;

#define PYTEST "/usr/bin/python3 -m pytest -q -p no:cacheprovider -p delayq.pytest_plugin"

/* A line of sh, in a folder, as after an install of the daemon and the packages. */
static struct child start(const char *folder, const char *line)
{
    g_autofree char *top = g_get_current_dir();
    g_autofree char *script = g_strconcat("cd \"$0\" && ", line, NULL);
    g_autofree char *path = g_strconcat("PATH=", built_program(""), ":", getenv("PATH"), NULL);
    g_autofree char *python = g_strconcat("PYTHONPATH=", top, "/client/python", NULL);
    g_autofree char *java = g_strconcat("CLASSPATH=", built_program("delayq.jar"), NULL);
    g_autofree char *server = g_strconcat("DELAYQ_SERVER=", daemon_under_test.address, NULL);
    return child_start(STRINGS("sh", "-c", script, folder),
                       STRINGS(path, python, java, server, "CGO_ENABLED=0", QUICK_STARTS));
}

static void require_success(struct child child, int signal_number, const char *out)
{
    struct outcome outcome = child_finish(&child, signal_number);
    require(outcome.status == 0, "status %d: %.2000s%.1500s", outcome.status, outcome.out,
            outcome.err);
    require_match(outcome.out, out);
    outcome_deinit(&outcome);
}

static const struct {
    const char *folder, *line, *out;
} own_tests[] = {
    {"tests/languages/python", PYTEST, "* passed in *"},
    {"client/node", "node test/client.test.mjs", "* fail 0*"},
    {"client/go", "go-tests", "PASS\n"},
};

START_TEST(own_tests_pass)
{
    require_success(start(own_tests[_i].folder, own_tests[_i].line), 0, own_tests[_i].out);
}
END_TEST

/* A user's project, which depends on the packages. */
static const char *make_project(void)
{
    const char *folder = scratch_folder();
    g_autofree char *line = g_strdup_printf(
        "mkdir %1$s/node_modules && ln -s \"$PWD/node/node_modules/@opentelemetry\" "
        "%1$s/node_modules && "
        "ln -s \"$PWD/node\" %1$s/node_modules/delayq && cp examples/*.mjs examples/*.py %1$s && "
        "printf 'module page\\ngo 1.19\\nrequire delayq v0.0.0\\nreplace delayq => %%s' "
        "\"$PWD/go\" >%1$s/go.mod",
        folder);
    require_success(start("client", line), 0, "");
    return folder;
}

struct way {
    const char *file, *line;
};

static const struct {
    const char *page, *fence;
    int programs;
    struct way program, test;
} pages[] = {
    {"README.md", "python", 2, .program = {"page.py", "exec python3 page.py"}},
    {"docs/python.md", "python", 4, {"page.py", "exec python3 page.py"}, {"test_page.py", PYTEST}},
    {"docs/node.md", "js", 4, {"page.mjs", "exec node page.mjs"}, {"page.mjs", "node page.mjs"}},
    {"docs/go.md",
     "go",
     2,
     {"page.go", "go build -o page && rm page.go && exec ./page"},
     {"page_test.go", "go test -vet=off"}},
};

/* A program prints the text that follows it, if any. One that has a worker then waits for SIGTERM.
 * One that moves the clock is a test. */
START_TEST(programs_of_the_manual_do_what_it_says)
{
    delayqd_start(&daemon_under_test);
    const char *folder = make_project();
    g_autofree char *page = file_contents(pages[_i].page, NULL);
    g_autofree char *pattern =
        g_strdup_printf("```%s\n(.*?)```\n(?:\n```text\n(.*?)```)?", pages[_i].fence);
    g_autoptr(GRegex) blocks = g_regex_new(pattern, G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    int count = 0;
    for (g_regex_match(blocks, page, 0, &found); g_match_info_matches(found);
         g_match_info_next(found, NULL), count++) {
        g_autofree char *code = g_match_info_fetch(found, 1);
        g_autofree char *out = g_match_info_fetch(found, 2);
        bool is_test = strcasestr(code, "advance("), works = strcasestr(code, ".work(");
        const struct way *way = is_test ? &pages[_i].test : &pages[_i].program;
        ck_assert(g_file_set_contents(scratch_path(folder, way->file), code, -1, NULL));
        struct child child = start(folder, way->line);
        if (works)
            g_free(child_await(&child, child.out_path, out));
        require_success(child, works ? SIGTERM : 0, is_test ? "*" : out ? out : "");
    }
    ck_assert_int_eq(count, pages[_i].programs);
    delayqd_stop(&daemon_under_test);
}
END_TEST

START_TEST(examples_carry_a_job_from_one_language_to_the_other)
{
    delayqd_start(&daemon_under_test);
    const char *folder = make_project();
    require_success(
        start(folder, "printf é | ./producer.py q a 1ms && printf x | ./producer.mjs r b 1ms"), 0,
        "created a 2*\ncreated b 2*\n");
    struct child workers[] = {start(folder, "exec ./worker.mjs q"),
                              start(folder, "exec ./worker.py r")};
    struct wire *wire = wire_open(daemon_under_test.port);
    wire_await(wire, "*\"acked\":2,*", "STATS");
    require_success(workers[0], SIGINT, "a é\n");
    require_success(workers[1], SIGINT, "b x\n");
    wire_close(wire);
    delayqd_stop(&daemon_under_test);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, what_is_generated_is_up_to_date, 0, G_N_ELEMENTS(generated_files));
    tcase_add_loop_test(tests, own_tests_pass, 0, G_N_ELEMENTS(own_tests));
    tcase_add_loop_test(tests, programs_of_the_manual_do_what_it_says, 0, G_N_ELEMENTS(pages));
    tcase_add_test(tests, examples_carry_a_job_from_one_language_to_the_other);
}
