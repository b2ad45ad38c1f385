#pragma once

#include "protocol/buffer.h"
#include "tests/support/deadline.h"
#include "tests/support/require.h"

#include <jansson.h>

/* A connection to the daemon, which shares no parser with the product. Every wait has a deadline,
 * and whatever is unexpected fails the test. JOB frames that come while a reply is awaited are kept
 * for wire_job. A reply, a JSON value or a job belongs to the wire, until the next of its kind. */
struct wire {
    int socket;
    bool ended; /* the daemon has closed it */
    struct buffer input;
    GQueue replies, jobs;
    long reply_count;
    char *reply;
    json_t *json;
    struct wire_job *job;
    char last_sent[200];
};

struct wire_job {
    long tag, due_ms, attempt;
    char queue[QUEUE_NAME_BYTES_MAX + 1], id[JOB_ID_BYTES_MAX + 1];
    int64_t received_us; /* on the steady clock */
    long replies_before; /* how many replies had come on this connection */
    const char *meta;    /* the JSON at the end of its line, or "" */
    size_t size;
    char payload[]; /* with a terminator added */
};

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

struct wire *wire_open(int port);
/* NULL if it cannot connect. */
struct wire *wire_try_open(int port);
void wire_close(struct wire *wire);

/* Send bytes as they are. It reads meanwhile, so a pipeline of any length is safe. */
void wire_write(struct wire *wire, struct text bytes);

/* Send one command, with CRLF added. */
void wire_send(struct wire *wire, const char *format, ...) PRINTF_LIKE(2);

/* The next reply line, without its CRLF, which must match a pattern such as "OK a *". */
const char *wire_expect(struct wire *wire, const char *pattern);

/* The next reply line, or NULL if the daemon has closed the connection. */
const char *wire_reply_or_end(struct wire *wire);

/* Send a command, and expect its reply: wire_ask(wire, "OK a *", "PUT q id=%s 1h x", "a"). */
const char *wire_ask(struct wire *wire, const char *pattern, const char *format, ...)
    PRINTF_LIKE(3);

/* Ask again and again, until the reply matches. For a change of state that sends nothing. */
const char *wire_await(struct wire *wire, const char *pattern, const char *format, ...)
    PRINTF_LIKE(3);

/* Send a command whose reply is `OK {...}`. */
json_t *wire_json(struct wire *wire, const char *format, ...) PRINTF_LIKE(2);

/* The next JOB frame. */
const struct wire_job *wire_job(struct wire *wire);

/* The next JOB frame, or NULL if the connection ends or the steady clock reaches the deadline. */
const struct wire_job *wire_job_by(struct wire *wire, int64_t deadline_us);

/* The daemon closes the connection, and sends no further reply. */
void wire_expect_end(struct wire *wire);

/* A member of a JSON object, which must be there and of this type. */
long member_number(const json_t *object, const char *name);
const char *member_string(const json_t *object, const char *name);
