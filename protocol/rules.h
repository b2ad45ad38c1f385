#pragma once

#include "protocol/reply.h"

/* The checks on a command as a whole: its size, and what may go with what. */

/* Whether a line, or the start of one, is a PUT or RESTORE that goes on past its <when>. If so,
 * `payload` is the rest. */
bool line_has_payload(struct text line, struct text *payload);

/* Whether a line, or the start of one, keeps to both limits on size. */
bool line_size_check(struct text line, size_t payload_bytes_max, struct error *err);

bool request_check(struct request *request, size_t payload_bytes_max, struct error *err);

/* Parse its <when>, after its options: a zone that the time names becomes its tz=. */
bool request_set_when(struct request *request, struct text text, struct error *err);

/* Whether a line is an HTTP request or Host header. `cut` says that this is only its start. */
bool line_is_http(struct text line, bool cut);

/* Those of a job's options that need another which is not among them, and the error for that. */
uint64_t options_without_use(uint64_t options);
bool refuse_useless_option(uint64_t useless, struct error *err);
