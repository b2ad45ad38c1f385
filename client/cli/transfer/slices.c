#include "client/cli/transfer/slices.h"

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static void skip_spaces(struct text *rest)
{
    while (rest->size && is_space(*rest->data))
        *rest = text_after(*rest, 1);
}

bool slice_mark(struct text *rest, char mark)
{
    skip_spaces(rest);
    if (!rest->size || *rest->data != mark)
        return false;
    *rest = text_after(*rest, 1);
    return true;
}

/* These return the place after what starts at `at`, or NULL if it does not end. */

static const char *past_string(const char *at, const char *end)
{
    while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
        const char *before = at - 1;
        while (*before == '\\')
            before--;
        if ((at - before) % 2)
            return at + 1;
    }
    return NULL;
}

static const char *past_nest(const char *at, const char *end)
{
    for (size_t depth = 0; at && at < end;) {
        char byte = *at;
        at = byte == '"' ? past_string(at, end) : at + 1;
        depth += byte == '{' || byte == '[';
        if ((byte == '}' || byte == ']') && --depth == 0)
            return at;
    }
    return NULL;
}

static const char *past_word(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && *at != ',' && *at != '}' && *at != ']' && !is_space(*at))
        at++;
    return at > start ? at : NULL;
}

bool slice_value(struct text *rest, struct text *value)
{
    skip_spaces(rest);
    if (!rest->size)
        return false;
    const char *start = rest->data, *end = start + rest->size;
    const char *past = *start == '"'                    ? past_string(start, end)
                       : *start == '{' || *start == '[' ? past_nest(start, end)
                                                        : past_word(start, end);
    if (!past)
        return false;
    *value = (struct text){start, (size_t)(past - start)};
    *rest = text_after(*rest, value->size);
    return true;
}

bool slice_member(struct text *rest, struct text *name, struct text *value)
{
    if (!slice_value(rest, name) || *name->data != '"')
        return false;
    *name = (struct text){name->data + 1, name->size - 2};
    return slice_mark(rest, ':') && slice_value(rest, value);
}
