#pragma once

#include "protocol/announcement.h"
#include "protocol/buffer.h"
#include "protocol/reply.h"

/* Cuts one connection's bytes into requests. Zero it and set payload_bytes_max to start. */
struct reader {
    size_t payload_bytes_max;
    struct error *err; /* if not NULL, it gets each error of a command too */

    /* The rest is private. */
    enum reader_phase {
        PHASE_FIRST_BYTES,
        PHASE_LINE,
        PHASE_LONG_LINE, /* dropping a line that is too long to hold */
        PHASE_SKIP,      /* dropping the bytes that a refused line announced */
        PHASE_CLOSED,
    } phase;
    bool in_payload; /* the line at hand is known to have reached its payload */
    size_t searched; /* bytes at the front of the input that hold no line end */
    size_t awaited;  /* the size of a command whose counted payload is still to come */
    struct announcement announced;
};

enum read_result {
    READ_REQUEST, /* `request` is filled in */
    READ_HANDLED, /* bytes were used up without a request; any answer is in `replies` */
    READ_MORE,    /* nothing more can be done with the bytes at hand */
    READ_CLOSE,   /* send what is owed, then close the connection */
};

/* Take the next command off the front of `input`, which it may rewrite in place. The request's
 * texts stay valid until `input` is next added to. `ended` says that no more bytes will come; the
 * result is then never READ_MORE. Time is linear in the bytes, however they are split, and after
 * READ_MORE `input` holds at most one command's worth. */
enum read_result reader_next(struct reader *reader, struct buffer *input, bool ended,
                             struct request *request, struct buffer *replies);
