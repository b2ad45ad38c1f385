/* `delayq sub` ends a job only once its line has arrived, whatever stdout is. */

#include "tests/client/pty.h"
#include "tests/support/suite.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { JOBS = 200 };

static void put_jobs(void)
{
    for (int i = 0; i < JOBS; i++)
        wire_send(cli_wire, "PUT q id=%d @1 job %03d", i, i);
    for (int i = 0; i < JOBS; i++)
        wire_expect(cli_wire, "OK *");
}

static void expect_ended(int count)
{
    json_t *stats = wire_json(cli_wire, "STATS");
    ck_assert_int_eq(member_number(stats, "acked"), count);
    ck_assert_int_eq(member_number(stats, "ready"), JOBS - count);
    if (count < JOBS)
        wire_ask(cli_wire, "*\"attempts\":0,*", "GET q %d", count);
}

static const struct {
    const char *script, *out;
    int ended;
} pipelines[] = {
    {"delayq sub q | head -1", "job 000\n", 1},
    {"delayq sub q --prefetch 50 --json | head -3", "{*}\n{*}\n{\"id\":\"2\",*}\n", 3},
    {"delayq sub q | { read -r line; sleep 0.1; }", "", 1},
    {"delayq sub q | head -c 11", "job 000\njob", 1},
    {"delayq sub q | sleep 0.1", "", 0},
    {"delayq sub q -n 200 | wc -l", "200\n", JOBS},
};

START_TEST(a_pipe_ends_only_the_jobs_that_were_read)
{
    put_jobs();
    cli_check(cli_shell(pipelines[_i].script, NULL), 0, pipelines[_i].out, "");
    expect_ended(pipelines[_i].ended);
}
END_TEST

START_TEST(it_leaves_with_its_reader_while_the_queue_is_empty)
{
    wire_ask(cli_wire, "OK *", "PUT q now only");
    cli_check(cli_shell("delayq sub q | head -1", NULL), 0, "only\n", "");
    wire_ask(cli_wire, "*\"acked\":1,*", "STATS");
}
END_TEST

/* The reader takes two jobs. Then, with a third before it, it closes, or `sub` is told to stop. */
START_TEST(a_job_that_waits_in_a_pipe_or_socket_goes_back)
{
    bool is_socket = _i & 1, reader_closes = _i & 2;
    int ends[2];
    ck_assert_int_eq(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends), 0);
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    put_jobs();
    g_auto(GStrv) command = cli_command(STRINGS("sub", "q", "--server", cli_daemon.address));
    GPid sub;
    ck_assert(g_spawn_async_with_fds(NULL, command, (char *[]){NULL}, G_SPAWN_DO_NOT_REAP_CHILD,
                                     NULL, NULL, &sub, -1, ends[1], -1, NULL));
    close(ends[1]);

    struct pollfd readable = {.fd = ends[0], .events = POLLIN};
    char line[100];
    for (int i = 0; i < 3; i++) {
        ck_assert(poll_until(&readable, 1, steady_now_us() + PATIENCE_US));
        if (i < 2)
            ck_assert_int_eq(read(ends[0], line, sizeof line), strlen("job 000\n"));
    }
    ck_assert_int_eq(reader_closes ? close(ends[0]) : kill(sub, SIGTERM), 0);
    int status;
    ck_assert(waitpid(sub, &status, 0) == sub && status == 0);
    expect_ended(2);
}
END_TEST

START_TEST(a_file_is_synced_before_its_jobs_end)
{
    put_jobs();
    static const char script[] = "ASAN_OPTIONS=detect_leaks=0 strace -o \"$1\" -e trace=fdatasync "
                                 "-e inject=fdatasync:error=EIO delayq sub q >\"$1.out\"";
    cli_check(cli_shell(script, scratch_path(scratch_folder(), "trace")), 5, "",
              "delayq: cannot write: Input/output error\n");
    expect_ended(0);
    cli_prints("job 000\n*\njob 149\n", "sub", "q", "--prefetch", "64", "-n", "150");
    expect_ended(150);
}
END_TEST

START_TEST(a_terminal_ends_what_it_shows)
{
    put_jobs();
    pty_shows("*job 000\n*job 001\n", "sub", "q", "-n", "2");
    expect_ended(2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_loop_test(tests, a_pipe_ends_only_the_jobs_that_were_read, 0,
                        G_N_ELEMENTS(pipelines));
    tcase_add_test(tests, it_leaves_with_its_reader_while_the_queue_is_empty);
    tcase_add_loop_test(tests, a_job_that_waits_in_a_pipe_or_socket_goes_back, 0, 4);
    tcase_add_test(tests, a_file_is_synced_before_its_jobs_end);
    tcase_add_test(tests, a_terminal_ends_what_it_shows);
}
