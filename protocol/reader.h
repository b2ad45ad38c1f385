#pragma once

#include "protocol/buffer.h"
#include "protocol/request.h"

/* Cuts one connection's bytes into requests. Zero it and set payload_bytes_max to start. */
struct reader {
    size_t payload_bytes_max;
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
