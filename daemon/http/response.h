#pragma once

/* The responses of the HTTP port, and the headers that all of them carry. */

#include "daemon/http/exchange.h"

#define JSON_TYPE "application/json"

void respond(struct exchange *exchange, enum http_status status, const char *type,
             struct text body);

/* Empties the body. */
void respond_buffer(struct exchange *exchange, enum http_status status, const char *type,
                    struct buffer *body);

/* {"error":code,"message":...}. Always false, so that a check can end with it. */
bool respond_error(struct exchange *exchange, enum http_status status, const char *code,
                   const char *format, ...) __attribute__((format(printf, 4, 5)));

/* `allowed` is a list of methods, with commas. Always false. */
bool respond_wrong_method(struct exchange *exchange, const char *allowed);

/* Add any result as a JSON object, and return the status that goes with it. */
enum http_status response_add_result(struct buffer *body, const struct result *result);

/* As JSON, with the status that goes with it. */
void respond_result(struct exchange *exchange, const struct result *result);
void respond_with_error(struct exchange *exchange, const struct error *err);

/* Close the connection in place of a response. No status says that the outcome is unknown. */
static inline void respond_nothing(struct exchange *exchange)
{
    exchange->closes = true;
}
