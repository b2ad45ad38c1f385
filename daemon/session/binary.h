#pragma once

/* Requests, results and jobs as bytes that need no parsing, between parts of the daemon that trust
 * each other: from a session to HTTP, and from node to node. What is read borrows the message. */

#include "daemon/session/codec.h"

/* Raise it with any change to these bytes, or to what a result's data holds. */
enum { BINARY_VERSION = 1 };

extern const struct codec binary_codec;

/* Take the first message off the front. It is empty until all of it is there. */
struct text binary_take(struct text *bytes);
/* Of a request or a result; VERB_COUNT for a job. */
enum verb binary_verb(struct text message);

void binary_add_request(struct buffer *out, const struct request *request);
void binary_read_request(struct text message, struct request *request);
void binary_add_result(struct buffer *out, const struct result *result);
struct result binary_read_result(struct text message);
void binary_add_job(struct buffer *out, const struct job_frame *frame);
struct job_frame binary_read_job(struct text message);
