#pragma once

/* Writes JSON straight into a buffer. Each call adds the comma that it needs. */

#include "protocol/buffer.h"
#include "protocol/words.h"

/* The bytes at the front that are ASCII and stand for themselves in a string, eight at a time. */
static inline size_t json_plain_span(struct text text)
{
    size_t at = 0;
    for (uint64_t bytes; at + sizeof bytes <= text.size; at += sizeof bytes) {
        memcpy(&bytes, text.data + at, sizeof bytes);
        bytes = le64toh(bytes);
        uint64_t found = bytes | (bytes - EACH_BYTE(' ')) |
                         ((bytes ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
                         ((bytes ^ EACH_BYTE('\\')) - EACH_BYTE(1));
        if (found & EACH_BYTE(0x80))
            return at + (size_t)__builtin_ctzll(found & EACH_BYTE(0x80)) / 8;
    }
    while (at < text.size && (signed char)text.data[at] >= ' ' && text.data[at] != '"' &&
           text.data[at] != '\\')
        at++;
    return at;
}

/* `opening` is "{" or "[". With no key, it is an element of an array, or the whole. */
void json_add_opening(struct buffer *out, const char *key, const char *opening);
/* Take back the closing brace, to add more members. */
static inline void json_reopen(struct buffer *out)
{
    out->end -= !out->failed;
}

void json_add_number(struct buffer *out, const char *key, int64_t number);
void json_add_flag(struct buffer *out, const char *key, bool flag);
/* An empty text is null. What is not UTF-8 is written as \xNN. */
void json_add_text(struct buffer *out, const char *key, struct text text);

/* An object. Without `shows_values`, each is null. */
void json_add_headers(struct buffer *out, const char *key, struct text headers, bool shows_values);

/* The inside of a string: the start of a text in UTF-8, in bounded time. Returns the bytes used. */
enum { JSON_PIECE_BYTES = 3 * 1024 };
size_t json_add_piece(struct buffer *out, struct text text);
