#pragma once

/* The files, ports and signals that an operator deals with. */

#include "tests/support/delayqd.h"
#include "tests/support/scratch.h"
#include "tests/support/wire.h"

#define TOKEN_A "aaaaaaaaaaaaaaaaaaaaaaaa"
#define TOKEN_B "bbbbbbbbbbbbbbbbbbbbbbbb"
#define TOKEN_C "cccccccccccccccccccccccc"

/* Write a file that only its owner can read, and return its path: a new one if `path` is NULL. */
const char *rig_write(const char *path, const char *format, ...) PRINTF_LIKE(2);

/* The port that follows these words in the log. */
int rig_port_after(const struct child *child, const char *words);

/* Empty the log, send SIGHUP, and wait for a log that matches. */
void rig_reload(const struct delayqd *daemon, const char *pattern);
#define RELOADED "*reloaded the settings*"
#define NOT_RELOADED "*error: cannot reload*"

/* The daemon ends at once, with status 1 and this on stderr. So does --check-config, with 2. */
void rig_require_refusal(const char *const *arguments, const char *pattern);

struct wire *rig_open_with(int port, const char *token);
struct wire *rig_open_unix(const char *path);

/* POST /command, with no token if it is NULL. Returns the status. Closes the wire. */
int rig_post(struct wire *wire, const char *token, const char *command);
