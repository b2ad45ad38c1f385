#pragma once

#include "protocol/text.h"

static inline bool is_json_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline bool is_json_closer(char c)
{
    return c == '}' || c == ']';
}

static inline bool is_between_json_values(char c)
{
    return c == ',' || c == ':' || is_json_space(c);
}

/* The size of the JSON value that the text starts with, found by its quotes and brackets alone.
 * 0 if there is none, or if it is cut short. */
size_t json_value_size(struct text text);
