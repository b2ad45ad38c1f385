#include "tests/client/pty.h"

#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

struct pty pty_start(const char *const *command, const char *variable)
{
    g_auto(GStrv) variables = cli_variables(variable);
    const char *nothing = scratch_file("nothing", TEXT(""));
    struct pty pty = {
        .child = {.name = "the program", .input = -1, .out_path = nothing, .err_path = nothing},
        .screen = g_string_new("")};
    pty.child.pid =
        forkpty(&pty.master, NULL, NULL, &(struct winsize){PTY_ROWS, PTY_COLUMNS, 0, 0});
    require(pty.child.pid >= 0, "cannot open a pseudo-terminal");
    if (pty.child.pid > 0)
        return pty;

    struct termios modes;
    tcgetattr(STDOUT_FILENO, &modes);
    modes.c_oflag &= ~(tcflag_t)ONLCR;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    for (char **each = variables; *each; each++)
        putenv(*each);
    execvp(command[0], (char *const *)command);
    _exit(EXIT_FAILURE);
}

struct pty pty_start_cli(const char *const *arguments, const char *variable)
{
    g_auto(GStrv) command = cli_command(arguments);
    return pty_start((const char *const *)command, variable);
}

void pty_type(struct pty *pty, const char *keys)
{
    require(write(pty->master, keys, strlen(keys)) == (ssize_t)strlen(keys), "cannot type");
}

static const char *screen_end(const struct pty *pty)
{
    enum { SHOWN_BYTES = 1200 };
    size_t size = pty->screen->len;
    return g_strescape(pty->screen->str + (size > SHOWN_BYTES ? size - SHOWN_BYTES : 0), "\n");
}

/* False once the program has closed the terminal. */
static bool read_more(struct pty *pty, int64_t deadline_us, const char *awaited)
{
    require(steady_now_us() < deadline_us &&
                poll_until(&(struct pollfd){.fd = pty->master, .events = POLLIN}, 1, deadline_us),
            "waited for \"%s\"; the terminal shows: %s", awaited, screen_end(pty));
    char bytes[4096];
    ssize_t size = read(pty->master, bytes, sizeof bytes);
    if (size > 0)
        g_string_append_len(pty->screen, bytes, size);
    return size > 0;
}

void pty_await(struct pty *pty, const char *pattern)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (!g_pattern_match_simple(pattern, pty->screen->str))
        require(read_more(pty, deadline_us, pattern), "it ended without \"%s\": %s", pattern,
                screen_end(pty));
}

void pty_finish(struct pty *pty, int status, const char *pattern)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (read_more(pty, deadline_us, "its end"))
        continue;
    struct outcome outcome = child_finish(&pty->child, 0);
    require(outcome.status == status && g_pattern_match_simple(pattern, pty->screen->str),
            "wanted %d and \"%s\"; got %d and: %s", status, pattern, outcome.status,
            screen_end(pty));
    outcome_deinit(&outcome);
    close(pty->master);
    g_string_free(pty->screen, true);
}

void pty_check(const char *const *arguments, int status, const char *pattern)
{
    struct pty pty = pty_start_cli(arguments, "NO_COLOR=1");
    pty_finish(&pty, status, pattern);
}
