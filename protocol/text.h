#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Borrowed bytes, with no terminator. */
struct text {
    const char *data;
    size_t size;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})
#define BYTES_OF(value) ((struct text){(const char *)&(value), sizeof(value)})
/* The arguments for printf's "%.*s". */
#define TEXT_ARGS(text) (int)(text).size, (text).size ? (text).data : ""

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static inline bool text_starts_with(struct text text, struct text prefix)
{
    return text.size >= prefix.size &&
           (prefix.size == 0 || memcmp(text.data, prefix.data, prefix.size) == 0);
}

static inline bool text_equal(struct text a, struct text b)
{
    return a.size == b.size && text_starts_with(a, b);
}

/* In byte order, as memcmp. */
static inline int text_compare(struct text a, struct text b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c | ' ' : c);
}

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool text_equal_nocase(struct text a, struct text b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (a.data[i] != b.data[i] && ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
            return false;
    return true;
}

/* All but the first `size` bytes, which it must have. */
static inline struct text text_after(struct text text, size_t size)
{
    return (struct text){text.data + size, text.size - size};
}

/* Copy text to `to`, and return the place after it. */
static inline char *text_put(char *to, struct text text)
{
    return text.size ? mempcpy(to, text.data, text.size) : to;
}
