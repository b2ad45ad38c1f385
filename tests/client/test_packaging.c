/* The library's files as users link them, and its benchmark. It runs in the project's root. */

#include "tests/client/cli.h"
#include "tests/support/suite.h"

#include <signal.h>

/* $1 is the build folder. */
#define PKG_CONFIG                                                                                 \
    "pkg-config --with-path=\"$1\" --define-variable=libdir=\"$1\" --cflags --libs delayq"
#define WARNINGS " -Wall -Wextra -Wpedantic -Werror -Iclient "

static void shell_prints(const char *script, const char *pattern)
{
    cli_check(cli_shell(script, built_program("..")), 0, pattern, "");
}

START_TEST(the_library_keeps_to_itself)
{
    shell_prints("{ nm -gj --defined-only \"$1/libdelayq.a\"; nm -Dj --defined-only "
                 "\"$1/libdelayq.so\"; } | cut -d_ -f1 | sort -u | grep -v -e : -e '^$'",
                 "delayq\n");
    shell_prints("readelf -d \"$1/libdelayq.so\" | grep -o '\\[.*\\]'",
                 "[libc.so.6]\n[libdelayq.so.0]\n");
    shell_prints("nm -uj \"$1/libdelayq.a\" | grep -Ex '_*(exit|abort|assert_fail|std(out|err)|"
                 "printf|puts|perror|signal|sigaction|getenv|send)'",
                 "send\n");
    shell_prints("size -A \"$1/libdelayq.a\" | awk '/^\\.t?(data|bss)/ && !/^\\.data\\.rel\\.ro/ "
                 "{ writable += $2 } /^\\.text/ { code = 1 } END { print code, writable + 0 }'",
                 "1 0\n");
}
END_TEST

/* The first C block of the manual, which must therefore be valid C++ too. */
START_TEST(the_manuals_example_runs_as_cplusplus_linked_statically)
{
    g_autofree char *script = g_strdup_printf(
        "awk '/^```$/ && on { exit } on; /^```c$/ { on = 1 }' docs/library.md |"
        "g++ -std=c++20" WARNINGS "-Wno-missing-field-initializers -x c++ - -x none "
        "\"$1/libdelayq.a\" -o '%1$s' && '%1$s'",
        scratch_path(scratch_folder(), "program"));
    shell_prints(script, "A17 is due at *\n");
    wire_ask(cli_wire, "OK {*\"waiting\"*", "GET orders A17");
}
END_TEST

START_TEST(the_libevent_example_works_across_a_restart)
{
    const char *program = scratch_path(scratch_folder(), "worker");
    g_autofree char *script =
        g_strdup_printf("cc -std=c11" WARNINGS "client/examples/libevent_worker.c $(" PKG_CONFIG
                        " libevent_core) -Wl,-rpath,\"$1\" -o '%s'",
                        program);
    shell_prints(script, "");
    g_auto(GStrv) variables = cli_variables(NULL);
    struct child worker = child_start(STRINGS(program, "q"), (const char *const *)variables);
    wire_ask(cli_wire, "OK *", "PUT q id=a now before");
    wire_await(cli_wire, "NOT_FOUND", "GET q a");
    cli_restart_daemon();
    wire_ask(cli_wire, "OK *", "PUT q id=b now after");
    wire_await(cli_wire, "NOT_FOUND", "GET q b");
    cli_check(child_finish(&worker, SIGTERM), 0, "before\nafter\n",
              "subscribed\ncannot reach *subscribed\n");
}
END_TEST

/* At a tiny size. No figure is judged, only that each can be had. */
START_TEST(the_benchmark_measures_every_row)
{
    cli_check(child_run(STRINGS(built_program("bench/bench"), "--scratch", scratch_folder(),
                                "--only=clients", "--peers=none", "--runs=1", "--seconds=0.01",
                                "--jobs=500"),
                        NULL, TEXT("")),
              0, "*| delayq put*| delayq_send*| delayq_batch*| import*| export*| work*", "*");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_test(tests, the_benchmark_measures_every_row);
    tcase_add_test(tests, the_library_keeps_to_itself);
    tcase_add_test(tests, the_manuals_example_runs_as_cplusplus_linked_statically);
    tcase_add_test(tests, the_libevent_example_works_across_a_restart);
}
