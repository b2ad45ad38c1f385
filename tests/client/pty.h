#pragma once

#include "tests/client/cli.h"

enum { PTY_ROWS = 12, PTY_COLUMNS = 90 };

/* A program whose stdin, stdout and stderr are a pseudo-terminal, with cli_variables. */
struct pty {
    struct child child;
    int master;
    GString *screen; /* all that it has written */
};

struct pty pty_start(const char *const *command, const char *variable);
struct pty pty_start_cli(const char *const *arguments, const char *variable);

void pty_type(struct pty *pty, const char *keys);
void pty_await(struct pty *pty, const char *pattern);

/* Wait for its end, and check its exit status and all that it has written. */
void pty_finish(struct pty *pty, int status, const char *pattern);

/* Run the command without colours. */
void pty_check(const char *const *arguments, int status, const char *pattern);
#define pty_shows(pattern, ...) pty_check(STRINGS(__VA_ARGS__), 0, pattern)
