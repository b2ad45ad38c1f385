#include "protocol/json_scan.h"

/* NULL if it has no end. */
static const char *after_string(const char *quote, const char *end)
{
    while ((quote = memchr(quote + 1, '"', (size_t)(end - quote - 1)))) {
        const char *backslashes = quote;
        while (backslashes[-1] == '\\')
            backslashes--;
        if ((quote - backslashes) % 2 == 0)
            return quote + 1;
    }
    return NULL;
}

size_t json_value_size(struct text text)
{
    const char *at = text.data, *end = text.data + text.size;
    if (at == end || (*at != '"' && *at != '{' && *at != '[')) {
        while (at < end && !is_between_json_values(*at) && !is_json_closer(*at))
            at++;
        return (size_t)(at - text.data);
    }
    size_t depth = 0;
    do {
        if (at == end)
            return 0;
        depth = depth + (*at == '{' || *at == '[') - is_json_closer(*at);
        at = *at == '"' ? after_string(at, end) : at + 1;
    } while (at && depth);
    return at ? (size_t)(at - text.data) : 0;
}
