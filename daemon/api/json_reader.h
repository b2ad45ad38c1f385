#pragma once

/* Walks over JSON that has passed json_check, with no copy. Strings are decoded where they are. */

#include "protocol/text.h"

struct json_reader {
    char *at, *end;
};

/* A value as it was sent, with its quotes or brackets. Its first byte tells its type. */
struct json_span {
    char *data;
    size_t size;
};

struct json_reader json_reader_of(char *body, size_t size);

/* The first byte of the next name or value, or of the bracket after the last; NUL at the end. */
char json_peek(struct json_reader *reader);

/* Go into the next value, if it starts with this bracket. */
bool json_enter(struct json_reader *reader, char opening);

/* Take the next name or value. After the last one, it leaves the object or array and is false. */
bool json_next(struct json_reader *reader, struct json_span *span);

/* Write what a string stands for at `to`, which is in the same body and not past the string's
 * second byte. False if it has half of a surrogate pair. */
bool json_decode(struct json_span string, char *to, struct text *text);
