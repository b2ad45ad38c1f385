#pragma once

#include "protocol/reply.h"

/* What request_parse leaves for request_finish to do. */
struct pending_texts {
    uint64_t escaped;    /* a bit for each option whose text still has its backslashes */
    const char *options; /* where they start in the line */
    size_t headers_size;
    char headers[HEADERS_BYTES_MAX + HEADERS_MAX];
};

/* Read one line, without its line end, and make every check that needs no state. The line is left
 * as it is, so that it can be parsed again once its counted payload has come. */
bool request_parse(struct text line, size_t payload_bytes_max, struct request *request,
                   struct pending_texts *later, struct error *err);

/* Complete a parsed request by rewriting its texts in place. `line` is the same line, writable. */
void request_finish(char *line, struct request *request, const struct pending_texts *later);
