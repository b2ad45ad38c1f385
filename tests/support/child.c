#include "tests/support/child.h"

#include "tests/support/deadline.h"
#include "tests/support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 127, SIGNAL_STATUS_BASE = 128, LOOK_AGAIN_US = 2000 };

const char *built_program(const char *name)
{
    const char *build = getenv("DELAYQ_TEST_BUILD");
    require(build, "DELAYQ_TEST_BUILD is not set: run tests with make");
    return scratch_path(build, name);
}

static char **environment_with(const char *const *variables)
{
    char **environment = g_get_environ();
    g_auto(GStrv) inherited = g_listenv();
    for (char **name = inherited; *name; name++)
        if (g_str_has_prefix(*name, "DELAYQ"))
            environment = g_environ_unsetenv(environment, *name);
    for (; variables && *variables; variables++) {
        g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], true);
    }
    return environment;
}

static int open_or_fail(const char *path, int flags)
{
    int file = open(path, flags | O_CLOEXEC, 0600);
    require(file >= 0, "cannot open %s: %s", path, g_strerror(errno));
    return file;
}

/* Takes `input` over. */
static struct child spawn(const char *const *arguments, const char *const *variables, int input)
{
    const char *folder = scratch_folder();
    struct child child = {.name = g_intern_string(arguments[0]),
                          .input = -1,
                          .out_path = scratch_path(folder, "out"),
                          .err_path = scratch_path(folder, "err")};
    int streams[] = {input, open_or_fail(child.out_path, O_WRONLY | O_CREAT | O_APPEND),
                     open_or_fail(child.err_path, O_WRONLY | O_CREAT | O_APPEND)};
    g_auto(GStrv) environment = environment_with(variables);

    child.pid = fork();
    require(child.pid >= 0, "fork: %s", g_strerror(errno));
    if (child.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* Under Yama, this lets a strace that the same test starts attach to it. */
        prctl(PR_SET_PTRACER, getppid());
        /* An inherited SIG_IGN would hide a program's failure to deal with SIGPIPE. */
        signal(SIGPIPE, SIG_DFL);
        for (int i = 0; i < 3; i++)
            dup2(streams[i], i);
        closefrom(3);
        execvpe(arguments[0], (char *const *)arguments, environment);
        perror(arguments[0]);
        _exit(CANNOT_RUN);
    }
    for (int i = 0; i < 3; i++)
        close(streams[i]);
    return child;
}

struct child child_start(const char *const *arguments, const char *const *variables)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC) == 0, "pipe: %s", g_strerror(errno));
    struct child child = spawn(arguments, variables, ends[0]);
    child.input = ends[1];
    return child;
}

void child_write(struct child *child, struct text input)
{
    require(write(child->input, input.data, input.size) == (ssize_t)input.size,
            "%s does not take its input", child->name);
}

void child_close_input(struct child *child)
{
    if (child->input >= 0)
        close(child->input);
    child->input = -1;
}

static bool ends_by(const struct child *child, int64_t deadline_us)
{
    struct pollfd end = {.fd = pidfd_open(child->pid, 0), .events = POLLIN};
    require(end.fd >= 0, "pidfd_open: %s", g_strerror(errno));
    bool ended = poll_until(&end, 1, deadline_us);
    close(end.fd);
    return ended;
}

char *child_await(const struct child *child, const char *path, const char *pattern)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    for (bool ended = false;; ended = ends_by(child, steady_now_us() + LOOK_AGAIN_US)) {
        char *contents = file_contents(path, NULL);
        if (g_pattern_match_simple(pattern, contents))
            return contents;
        require(!ended && steady_now_us() < deadline_us,
                "%s %s without writing \"%s\". It wrote: %.1500s\nOn stderr: %.1500s", child->name,
                ended ? "ended" : "goes on", pattern, contents,
                file_contents(child->err_path, NULL));
        g_free(contents);
    }
}

struct outcome child_finish(struct child *child, int signal_number)
{
    require(child->pid > 0, "the program is not running");
    if (signal_number)
        kill(child->pid, signal_number);
    require(ends_by(child, steady_now_us() + PATIENCE_US), "%s does not end. On stderr: %.3000s",
            child->name, file_contents(child->err_path, NULL));
    int status = 0;
    waitpid(child->pid, &status, 0);
    child->pid = 0;
    child_close_input(child);

    struct outcome outcome = {.err = file_contents(child->err_path, NULL)};
    outcome.out = file_contents(child->out_path, &outcome.out_size);
    outcome.status =
        WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
    return outcome;
}

struct outcome child_run(const char *const *arguments, const char *const *variables,
                         struct text input)
{
    struct child child =
        spawn(arguments, variables, open_or_fail(scratch_file("in", input), O_RDONLY));
    return child_finish(&child, 0);
}

void outcome_deinit(struct outcome *outcome)
{
    g_clear_pointer(&outcome->out, g_free);
    g_clear_pointer(&outcome->err, g_free);
}
