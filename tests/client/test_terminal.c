/* Each subcommand as a person sees it, on a pseudo-terminal. */

#include "tests/client/pty.h"
#include "tests/support/suite.h"

#include <termios.h>

#define CONTROL_C "\003"
#define WITH_ESCAPES "a\033[2J\xc2\x9b"
#define ESCAPED "a\\x1b[2J\\xc2\\x9b"

START_TEST(times_are_local_and_human)
{
    pty_shows("Put A17 in q, due Wed 2090-03-01 09:00:00 +08:00 (in *d*)\n", "put", "q", "--id",
              "A17", "2090-03-01 09:00");
    pty_check(STRINGS("put", "q", "--id", "A17", "1h"), 1, "Kept the existing A17 *--if-exists*");
    pty_shows("Moved A17 in q, due * +08:00 (in 29m)\n", "move", "q", "A17", "29m59s");
    pty_shows("id          A17\nqueue       q\nstate       waiting\ndue         *(in 29m)\n*",
              "get", "q", "A17");
    wire_ask(cli_wire, "OK *", "PUT q id=日本語 2h30m59s x");
    pty_shows("ID      STATE    DUE        ATTEMPTS  RETRY  LAST ERROR\n"
              "A17     waiting  in 29m            0  -      -\n"
              "日本語  waiting  in 2h 30m         0  -      -\n",
              "list", "q");
    pty_shows("waiting  * 2\n*next due *(in 29m)\n*uptime *", "stats");
    pty_shows("FROM  *JOBS\n* 1  #*#\n* 0\n* 1  #*#\n", "timeline", "--span=3h", "--buckets=3");
    pty_shows("This daemon runs alone\n", "cluster");
    wire_ask(cli_wire, "OK *", "QUEUE q retain=1h");
    pty_shows("Cancelled A17 in q\n", "cancel", "q", "A17");
    pty_check(STRINGS("put", "q", "--id", "A17", "1h"), 1,
              "Did not put A17 in q: * has ended (cancelled), and will not fire\n*--if-exists*");
    pty_shows("No jobs\n", "list", "none");
}
END_TEST

START_TEST(queues_are_steered_in_words)
{
    for (int i = 0; i < 1200; i++)
        wire_send(cli_wire, "PUT q id=%d 1h x", i);
    for (int i = 0; i < 1200; i++)
        wire_expect(cli_wire, "OK *");
    pty_shows("Paused q\n", "pause", "q");
    pty_shows("QUEUE  WAITING  READY  LEASED  DEAD  SUBSCRIBERS  PAUSED\n"
              "q        1,200      0       0     0            0  yes\n",
              "queues");
    pty_shows("Resumed q\n", "resume", "q");
    pty_shows("attempts           3\nbackoff            1s\n*", "queue", "q", "attempts=3");
    pty_shows("Revived 0 jobs in q\n", "revive", "q");
    pty_shows("ID *\n99 *-\nThere are more: --all shows them.\n", "list", "q");
    pty_shows("*\n1199 *-\n", "list", "q", "--all");
    pty_shows("* answered in *\n", "ping");
    pty_shows("Usage: delayq put *Examples:*", "help", "put");

    for (int agreed = 0; agreed < 2; agreed++) {
        struct pty purge = pty_start_cli(STRINGS("purge", "q"), NULL);
        pty_await(&purge, "Remove every job in q? [y/N] ");
        pty_type(&purge, agreed ? "y\n" : "\n");
        pty_finish(&purge, agreed ? 0 : 5, agreed ? "*Purged 1,200 jobs in q\n" : "*nothing*");
    }
}
END_TEST

START_TEST(colour_is_for_terminals_that_want_it)
{
    const char *const *put = STRINGS("put", "q", "1h");
    struct pty pty = pty_start_cli(put, NULL);
    pty_finish(&pty, 0, "\033[32mPut\033[0m *");
    pty = pty_start_cli(put, "NO_COLOR=1");
    pty_finish(&pty, 0, "Put *");
    pty = pty_start_cli(put, "TERM=dumb");
    pty_finish(&pty, 0, "Put *");
}
END_TEST

START_TEST(control_characters_in_data_are_escaped)
{
    wire_ask(cli_wire, "OK *", "PUT q id=a now " WITH_ESCAPES);
    pty_shows("*payload *" ESCAPED "\n*", "get", "q", "a");
    pty_shows(ESCAPED "\n", "get", "q", "a", "--payload");
    pty_shows("*\"a\\u001?[2J\\u009b\"*", "get", "q", "a", "--json");
    pty_shows("*\"a\\u001?[2J\\u009b\"*Exported 1 job from 1 queue\n", "export");

    struct pty sub = pty_start_cli(STRINGS("sub", "q"), "NO_COLOR=1");
    pty_await(&sub, "*q  a  due *  " ESCAPED "\n*");
    pty_type(&sub, CONTROL_C);
    pty_finish(&sub, 0, "*waiting for jobs in q*");
    wire_ask(cli_wire, "NOT_FOUND", "GET q a");
}
END_TEST

START_TEST(control_c_lets_a_running_job_finish)
{
    const char *gate = scratch_path(scratch_folder(), "gate");
    wire_ask(cli_wire, "OK *", "PUT q id=a now x");
    struct pty work = pty_start_cli(
        STRINGS("work", "q", "--", "sh", "-c",
                "echo started; until [ -e \"$0\" ]; do sleep 0.01; done; echo finished", gate),
        NULL);
    pty_await(&work, "*started*");
    pty_type(&work, CONTROL_C);
    pty_await(&work, "*finishing 1 running job*");
    ck_assert(g_file_set_contents(gate, "", 0, NULL));
    pty_finish(&work, 0, "*finished\n");
    wire_ask(cli_wire, "NOT_FOUND", "GET q a");
}
END_TEST

static bool echoes(const struct pty *pty)
{
    struct termios modes;
    return tcgetattr(pty->master, &modes) == 0 && modes.c_lflag & ECHO;
}

START_TEST(top_fits_the_screen_outlives_a_restart_and_tidies_up)
{
    for (int i = 0; i < PTY_ROWS; i++)
        wire_ask(cli_wire, "OK *", "PUT idle%02d 1h x", i);
    struct pty top = pty_start_cli(STRINGS("top", "--interval", "20ms"), "NO_COLOR=1");
    pty_await(&top, "\033[?1049h*QUEUE *LATE P99\033[8;1H\033[Kidle00 *\033[12;1H\033[Kidle04 *");
    ck_assert(!echoes(&top));
    delayqd_kill(&cli_daemon);
    pty_await(&top, "*cannot reach*");
    delayqd_start(&cli_daemon);
    cli_prints("*", "put", "urgent", "now", "x");
    pty_await(&top, "*\033[8;1H\033[Kurgent *");
    ck_assert_ptr_null(strstr(top.screen->str, "idle05"));
    pty_type(&top, "q");
    pty_await(&top, "*\033[?25h\033[?1049l");
    ck_assert(echoes(&top));
    pty_finish(&top, 0, "*");
}
END_TEST

START_TEST(long_work_shows_progress_and_a_summary)
{
    const char *path = scratch_path(scratch_folder(), "export");
    wire_ask(cli_wire, "OK *", "PUT q id=a 1h x");
    pty_shows("\r[#*#] 100%  1 job *\r\033[KExported 1 job from 1 queue\n", "export", "-o", path);
    wire_ask(cli_wire, "OK 1", "PURGE q");
    pty_shows("\r[#*#] 100% *\r\033[KImported 1 job\n", "import", path);
    pty_check(STRINGS("import"), 2, "*name the file*");
    pty_shows("20 jobs of 100 B *put, pipelined * jobs/s\n*lateness p99 *", "bench", "--jobs",
              "20");
}
END_TEST

/* Type a line with tabs in a real shell, and see what it has become. */
static void complete(struct pty *shell, const char *keys, const char *words)
{
    g_string_truncate(shell->screen, 0);
    pty_type(shell, keys);
    pty_type(shell, "\001printf '<%s>' \n");
    pty_await(shell, words);
}

START_TEST(shells_complete_commands_options_queues_and_ids)
{
    wire_ask(cli_wire, "OK *", "PUT mail:high id=A17 1h x");
    wire_ask(cli_wire, "OK *", "PUT odd$(exit) 1h x");
    struct pty shell =
        pty_start(_i ? STRINGS("zsh", "-f") : STRINGS("bash", "--norc"), "HISTFILE=");
    pty_type(&shell, _i ? "bindkey -e; fpath=($PWD/client/completions $fpath); autoload compinit; "
                          "compinit -u -D; echo ready$((6*7))\n"
                        : ". client/completions/delayq.bash; echo ready$((6*7))\n");
    pty_await(&shell, "*ready42*");
    complete(&shell, "delayq can\tmail:\t\t", "*<delayq><cancel><mail:high><A17>*");
    complete(&shell, "delayq list od\t--sta\tde\t", "*<list><odd$(exit)><--state><dead>*");
    complete(&shell, "delayq import Makef\t", "*<import><Makefile>*");
    pty_type(&shell, "exit\n");
    pty_finish(&shell, 0, "*");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_test(tests, times_are_local_and_human);
    tcase_add_test(tests, queues_are_steered_in_words);
    tcase_add_test(tests, colour_is_for_terminals_that_want_it);
    tcase_add_test(tests, control_characters_in_data_are_escaped);
    tcase_add_test(tests, control_c_lets_a_running_job_finish);
    tcase_add_test(tests, top_fits_the_screen_outlives_a_restart_and_tidies_up);
    tcase_add_test(tests, long_work_shows_progress_and_a_summary);
    tcase_add_loop_test(tests, shells_complete_commands_options_queues_and_ids, 0, 2);
}
