#pragma once

#include "tests/support/delayqd.h"
#include "tests/webhook/receiver.h"

/* A receiver that knows SECRET_A and SECRET_B, a daemon, and a connection to it. */
extern struct receiver receiver;
extern struct delayqd delayqd;
extern struct wire *wire;

/* The start of a URL, which takes a port and then a path. */
#define HTTP "http://127.0.0.1:%d"
#define HTTPS "https://127.0.0.1:%d"
#define ALLOW_LOOPBACK "webhook-allow = 127.0.0.1\n"

/* As a checked fixture: the first starts the receiver, and the second stops everything. */
void stage_set_up(void);
void stage_tear_down(void);

/* Start the daemon, which signs with SECRET_A, with this config file. Its data is kept. */
void stage_start(const char *format, ...) PRINTF_LIKE(1);

/* End the daemon with SIGTERM or SIGKILL. */
void stage_end(int signal_number);

/* Wait until a job of the queue q has ended. */
void stage_await_end(const char *id);

/* Wait until a job of the queue q is in this state, and return it. */
const json_t *stage_await_state(const char *id, const char *state);

/* Wait until a job of the queue q has a last_error, and return it. */
const json_t *stage_await_failure(const char *id);
