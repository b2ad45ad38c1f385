#pragma once

#include "tests/support/child.h"

/* The sanitized daemon, on a loopback port. Zero it, set what differs from the defaults, and start:
 *
 *     struct delayqd daemon = {.arguments = STRINGS("--max-payload", "100")};
 *     delayqd_start(&daemon);
 *     ...
 *     delayqd_stop(&daemon);
 *
 * If the test ends while it runs, it is killed and its log is printed.
 *
 * Where DELAYQ_TEST_POSTGRES holds a connection string, it is a router in a cluster of its own,
 * and a second node, which starts and ends with it, owns every shard. */
struct delayqd {
    const char *const *arguments; /* besides --listen and --data */
    const char *const *variables; /* NAME=value */
    const char *data;             /* by default a scratch folder, which later starts use again */
    int port;                     /* by default a free one, which later starts use again */
    const char *address;          /* set by the start: "127.0.0.1:PORT" */
    struct child child;           /* its log is child.err_path */
    struct child owner;           /* that second node */
};

/* Returns once it is listening. */
void delayqd_start(struct delayqd *daemon);

/* SIGTERM. The test fails unless it exits 0, and so on any leak or finding of a sanitizer. */
void delayqd_stop(struct delayqd *daemon);

/* kill -9. The test fails if it had ended by itself. */
void delayqd_kill(struct delayqd *daemon);

/* Send a signal, unless it is 0, and require this exit status (128 + N for signal N). */
void delayqd_finish(struct delayqd *daemon, int signal_number, int status);
