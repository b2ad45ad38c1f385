#pragma once

/* Reads HTTP/1 requests. The one place that uses the parser library. */

#include "protocol/reply.h"

#include <http_parser.h>

enum { HEAD_BYTES_MAX = 16 * 1024 };

enum parse_result {
    PARSE_MORE, /* the input is used up */
    PARSE_HEAD, /* the headers are whole, and no byte of the body has been taken */
    PARSE_END,
    PARSE_ERROR,
};

/* Those that the daemon looks at. */
enum http_header {
    HEADER_HOST,
    HEADER_ORIGIN,
    HEADER_SEC_FETCH_SITE,
    HEADER_AUTHORIZATION,
    HEADER_EXPECT,
    HEADER_IDEMPOTENCY_KEY,
    HEADER_COUNT
};

struct http_request {
    size_t body_bytes_max; /* may be set at PARSE_HEAD */

    /* From PARSE_HEAD on. The texts last until the reset, and may be written to. */
    enum http_method method;
    struct text path, query;
    const char *headers[HEADER_COUNT]; /* the value of the first with each name, or NULL */
    bool keeps_alive;
    bool keeps_body;    /* set it to have `body` filled; otherwise those bytes are dropped */
    struct buffer head; /* the URL, then names and values in turn, each with a terminator */
    struct buffer body;
    uint64_t body_bytes; /* as announced, or else as many as have come */

    /* The rest is private. */
    http_parser parser;
    enum head_part { IN_URL, IN_NAME, IN_VALUE, PAST_HEAD } part;
    enum parse_result result;
};

/* Free what it holds, and make it ready for the next request. Zeroed is also fine. */
void http_request_reset(struct http_request *request);

/* Take bytes off the front of `input`, which is not empty, up to the next event. */
enum parse_result http_request_parse(struct http_request *request, struct text *input,
                                     struct error *err);
