#pragma once

#include "protocol/reply.h"

/* Read one line, without its line end, and make every check that needs no state. The line is left
 * as it is, so that it can be parsed again once its counted payload has come. */
bool request_parse(struct text line, size_t payload_bytes_max, struct request *request,
                   uint64_t *escaped, struct error *err);

/* Complete a parsed request by rewriting its texts in place. `line` is the same line, writable,
 * and `escaped` is what request_parse gave. */
void request_finish(char *line, struct request *request, uint64_t escaped);
