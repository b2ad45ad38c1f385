#pragma once

#include "protocol/text.h"

#include <endian.h>
#include <stdint.h>

/* The pieces that a line is cut into. Nothing here judges what they mean. */

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* The offset of the first byte below `low` (at most 0x80) or, if `ascii`, above '~'; or the size.
 * It tests eight bytes at a time, since this search is most of the cost of a command. */
static inline size_t text_span(struct text text, unsigned char low, bool ascii)
{
    size_t at = 0;
    for (uint64_t bytes; at + sizeof bytes <= text.size; at += sizeof bytes) {
        memcpy(&bytes, text.data + at, sizeof bytes);
        bytes = le64toh(bytes);
        uint64_t found = (bytes - EACH_BYTE(low)) & ~bytes;
        if (ascii)
            found |= bytes | (bytes + EACH_BYTE(1));
        found &= EACH_BYTE(0x80);
        if (found)
            return at + (size_t)__builtin_ctzll(found) / 8;
    }
    for (; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (byte < low || (ascii && byte > '~'))
            break;
    }
    return at;
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline struct text blanks_skip(struct text text)
{
    while (text.size && is_blank(text.data[0]))
        text = text_after(text, 1);
    return text;
}

static inline struct text blanks_trim(struct text text)
{
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return blanks_skip(text);
}

/* Take the next word off the front of `rest`, leaving the blank after it. Empty at the end. */
static inline struct text word_take(struct text *rest)
{
    struct text from = blanks_skip(*rest);
    size_t size = text_span(from, '!', false);
    while (size < from.size && !is_blank(from.data[size]))
        size += 1 + text_span(text_after(from, size + 1), '!', false);
    *rest = text_after(from, size);
    return (struct text){from.data, size};
}

static inline struct text word_peek(struct text rest)
{
    return word_take(&rest);
}

/* A time with spaces stands in double quotes. Where `word`, which was just taken, opens them, it
 * grows up to the closing one, and `rest` follows. Gives the time without its quotes. */
struct text quoted_word_finish(struct text *word, struct text *rest);

static inline struct text when_word_finish(struct text *word, struct text *rest)
{
    return word->size && word->data[0] == '"' ? quoted_word_finish(word, rest) : *word;
}

/* What follows the one blank after a word. */
static inline struct text payload_in(struct text rest)
{
    return text_after(rest, rest.size > 0);
}

/* A word at a place where name=value may stand. */
struct term {
    struct text whole;       /* empty at the end of the line */
    struct text name, value; /* of an option; the value is without its quotes */
    enum term_kind {
        TERM_WORD,
        TERM_OPTION,
        TERM_ESCAPED,    /* an option whose value needs value_unescape */
        TERM_BAD_QUOTES, /* an option, taken to end at the first blank */
    } kind;
};

void term_take(struct text *rest, struct term *term);

/* Write a quoted value without its backslashes. `to` may be where the value is. */
struct text value_unescape(char *to, struct text value);

/* Take the digits off the front of `rest`; false if it has none. A number that is too large gives
 * INT64_MAX. */
static inline bool number_take(struct text *rest, int64_t *number)
{
    uint64_t sum = 0;
    size_t size = 0;
    for (; size < rest->size && ascii_is_digit(rest->data[size]); size++)
        sum = __builtin_expect(sum > INT64_MAX / 10, 0)
                  ? INT64_MAX
                  : sum * 10 + (uint64_t)(rest->data[size] - '0');
    *number = sum > INT64_MAX ? INT64_MAX : (int64_t)sum;
    *rest = text_after(*rest, size);
    return size > 0;
}

/* The same, of a text that is nothing but digits. Any other gives 0. */
bool number_read(struct text text, int64_t *number);

/* Take the run of digits, perhaps empty, off the front of `rest`. */
struct text digits_take(struct text *rest);

/* Take `c`, given in lower case, off the front of `rest` if it is there in either case. */
static inline bool char_take(struct text *rest, char c)
{
    if (!rest->size || ascii_lower(rest->data[0]) != c)
        return false;
    *rest = text_after(*rest, 1);
    return true;
}
