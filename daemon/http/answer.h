#pragma once

/* The answers of the HTTP port, and the headers that all of them carry. */

#include "daemon/http/peers.h"
#include "protocol/reply.h"

#include <jansson.h>

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_CONFLICT = 409,
    HTTP_MISDIRECTED = 421,
    HTTP_NO_STORAGE = 507,
};

#define JSON_TYPE "application/json"

void answer_set_header(struct peer *peer, const char *name, const char *value);

/* The body is what the request's output buffer holds, and then `rest`. */
void answer_send(struct peer *peer, int status, const char *type, struct text rest);

/* Takes the object, which is NULL if memory ran out. */
void answer_object(struct peer *peer, int status, json_t *object);

/* {"error":code,"message":...} */
void answer_error(struct peer *peer, int status, const char *code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Pass on a protocol line `ERR <code> <message>`, with the status that fits its code. */
void answer_error_line(struct peer *peer, struct text line);
