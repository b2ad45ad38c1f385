#pragma once

/* delayqd's HTTP port. */

#include "client/load/dialect.h"

/* PUT only, through POST /command. */
extern const struct load_dialect http_dialect;

/* A POST of `command`, or a GET of /metrics if that is empty. */
void http_add_request(struct buffer *out, struct text command);

/* True once a whole answer has been taken from the link's input, and was a success. */
bool http_take_answer(struct load_link *link, struct text *body);
