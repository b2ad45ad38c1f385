#pragma once

#include "protocol/text.h"
#include "tests/support/require.h"

#include <sys/types.h>

/* A running program, whose stdout and stderr go to files. It dies with the test. */
struct child {
    const char *name;
    pid_t pid;
    int input; /* the pipe to its stdin, or -1 */
    const char *out_path, *err_path;
};

struct outcome {
    int status;      /* the exit code, or 128 plus the signal that ended it */
    char *out, *err; /* each with a terminator added */
    size_t out_size;
};

/* The path of a program of the sanitized build, such as "delayq". */
const char *built_program(const char *name);

/* `arguments` starts with the program, which is looked for on PATH. `variables` holds NAME=value
 * strings to add, or is NULL. No DELAYQ* variable of the person who runs the tests is passed on. */
struct child child_start(const char *const *arguments, const char *const *variables);

void child_write(struct child *child, struct text input);
void child_close_input(struct child *child);

/* Wait until the file (out_path or err_path) matches a pattern such as "*ready*", and return
 * all that it holds. Release that with g_free. The test fails if the child ends first. */
char *child_await(const struct child *child, const char *path, const char *pattern);

/* Send a signal, unless it is 0, and wait for the end. */
struct outcome child_finish(struct child *child, int signal_number);

/* Run a program to its end, with `input` as its stdin. */
struct outcome child_run(const char *const *arguments, const char *const *variables,
                         struct text input);

void outcome_deinit(struct outcome *outcome);
