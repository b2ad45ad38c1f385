#pragma once

#include "client/lib/connector.h"
#include "protocol/reply.h"

/* Commands going out and their replies coming back, over one connection after another. It alone
 * decides whether a command that got no reply was sent. */
struct exchange {
    struct connector connector;
    struct buffer input, output;
    struct buffer pending; /* a struct pending for each unanswered command, oldest first */
    uint64_t written;      /* bytes sent on this connection */
    uint64_t committed;    /* the same, and whole commands in `output` */
    uint64_t settled;      /* bytes of the commands that have been answered */
    uint64_t pushed;       /* what `committed` was at the last write */
    size_t scanned;        /* bytes of input known to hold no line end */
    bool answered;         /* this connection has brought a reply */
    bool unavailable;      /* its last reply said that it cannot serve now */
    int timeout_ms;
    int64_t deadline_ms;             /* for the next reply; 0 until a step starts it */
    struct text line;                /* of the reply whose handler is running */
    char server[HOST_BYTES_MAX + 1]; /* for messages */
    char failure[ERROR_BYTES_MAX];   /* why the last call failed */
};

/* False if there is no memory for the job. */
typedef bool job_receiver(void *context, const struct job_frame *frame);

bool exchange_init(struct exchange *exchange, const struct delayq_options *options,
                   struct error *err);
void exchange_deinit(struct exchange *exchange);

/* To queue a command, add it to `output` and then commit or discard it. A commit fails, and
 * discards, only for lack of memory. */
bool exchange_commit(struct exchange *exchange, delayq_handler *handler, void *context);
void exchange_discard(struct exchange *exchange);

/* Between steps, send what a burst of commands has piled up, so that the server works meanwhile. */
void exchange_push(struct exchange *exchange);

size_t exchange_pending(const struct exchange *exchange);

/* Connect, read and call handlers; write, and check the deadline. False if the connection has
 * failed, and must be dropped. */
bool exchange_receive(struct exchange *exchange, job_receiver *receiver, void *context);
bool exchange_transmit(struct exchange *exchange, int64_t now_ms);

/* Whether the connection failed while idle, as after a restart of the server. If so, it is closed
 * and the commands queued since then, of which no byte has left, wait for the next one. */
bool exchange_carry_over(struct exchange *exchange);

/* Close the connection, and tell every pending handler. */
void exchange_drop(struct exchange *exchange);

/* Why the connection failed: DELAYQ_UNREACHABLE, or DELAYQ_REFUSED for the token. */
void exchange_explain(const struct exchange *exchange, struct delayq_reply *reply);
