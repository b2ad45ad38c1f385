#pragma once

#include "tests/support/delayqd.h"
#include "tests/support/scratch.h"
#include "tests/support/wire.h"

/* A checked fixture: a daemon, and a connection of the test's own to see what is really in it. */
extern struct delayqd cli_daemon;
extern struct wire *cli_wire;
void cli_setup(void);
void cli_teardown(void);

/* kill -9 and start again, with a new cli_wire. */
void cli_restart_daemon(void);

/* What the command's environment gets: DELAYQ_SERVER, a zone eight hours east, a terminal type,
 * the command first on PATH, and then `extra`, unless that is NULL. Release it with g_strfreev. */
char **cli_variables(const char *extra);

/* "delayq" and the arguments. Release it with g_strfreev. */
char **cli_command(const char *const *arguments);

struct child cli_start(const char *const *arguments);
struct outcome cli_run(const char *const *arguments, struct text input);

/* Check the exit status, and stdout and stderr against patterns. It releases the outcome. */
void cli_check(struct outcome outcome, int status, const char *out, const char *err);

#define cli_prints(out, ...) cli_check(cli_run(STRINGS(__VA_ARGS__), TEXT("")), 0, out, "")
#define cli_fails(status, err, ...)                                                                \
    cli_check(cli_run(STRINGS(__VA_ARGS__), TEXT("")), status, "", err)

/* Run a line of sh, in which `delayq` is the command. */
struct outcome cli_shell(const char *script, const char *argument);

/* All 256 byte values, after some that would end a frame early. */
struct text cli_binary_payload(void);
