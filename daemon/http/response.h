#pragma once

/* The responses of the HTTP port, and the headers that all of them carry. */

#include "daemon/http/exchange.h"

#include <jansson.h>

#define JSON_TYPE "application/json"

void respond(struct exchange *exchange, enum http_status status, const char *type,
             struct text body);

/* Empties the body. */
void respond_buffer(struct exchange *exchange, enum http_status status, const char *type,
                    struct buffer *body);

/* Takes the object, which is NULL if memory ran out. */
void respond_object(struct exchange *exchange, enum http_status status, json_t *object);

/* {"error":code,"message":...}. Always false, so that a check can end with it. */
bool respond_error(struct exchange *exchange, enum http_status status, const char *code,
                   const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Pass on a protocol line `ERR <code> <message>`, or a refusal, with the status for its code. */
void respond_error_line(struct exchange *exchange, struct text line);
void respond_refusal(struct exchange *exchange, const struct refusal *refusal);

/* A queue's name or an id in double quotes, as JSON, a metric's label and a command's option all
 * take it: these have no control characters. */
void buffer_add_quoted(struct buffer *out, struct text name);

/* Close the connection in place of a response. No status says that the outcome is unknown. */
static inline void respond_nothing(struct exchange *exchange)
{
    exchange->closes = true;
}
