#include "daemon/api/json_reader.h"

#include "daemon/api/json_check.h"

#include <glib.h>

struct json_reader json_reader_of(char *body, size_t size)
{
    bool has_mark = text_starts_with((struct text){body, size}, BYTE_ORDER_MARK);
    return (struct json_reader){body + (has_mark ? BYTE_ORDER_MARK.size : 0), body + size};
}

char json_peek(struct json_reader *reader)
{
    for (; reader->at < reader->end; reader->at++)
        if (!is_between_json_values(*reader->at))
            return *reader->at;
    return '\0';
}

bool json_enter(struct json_reader *reader, char opening)
{
    bool opens = json_peek(reader) == opening;
    reader->at += opens;
    return opens;
}

bool json_next(struct json_reader *reader, struct json_span *span)
{
    char first = json_peek(reader);
    if (!first || is_json_closer(first)) {
        reader->at += first != '\0';
        return false;
    }
    span->data = reader->at;
    span->size = json_value_size((struct text){reader->at, (size_t)(reader->end - reader->at)});
    reader->at += span->size;
    return true;
}

/* Of "\u0000". */
static gunichar code_unit_take(const char **at)
{
    gunichar unit = 0;
    for (int digit = 2; digit < 6; digit++)
        unit = unit << 4 | (gunichar)g_ascii_xdigit_value((*at)[digit]);
    *at += 6;
    return unit;
}

/* Returns the place after the character, or NULL. */
static char *put_escaped(char *to, const char **at)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if ((*at)[1] != 'u') {
        *to = meanings[strchr(letters, (*at)[1]) - letters];
        *at += 2;
        return to + 1;
    }
    gunichar code = code_unit_take(at);
    if (code >= 0xD800 && code < 0xDC00 && (*at)[0] == '\\' && (*at)[1] == 'u') {
        gunichar low = code_unit_take(at);
        if (low >= 0xDC00 && low < 0xE000)
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    return code >= 0xD800 && code < 0xE000 ? NULL : to + g_unichar_to_utf8(code, to);
}

bool json_decode(struct json_span string, char *to, struct text *text)
{
    const char *at = string.data + 1, *end = string.data + string.size - 1;
    text->data = to;
    while (to && at < end) {
        const char *escape = *at == '\\' ? at : memchr(at, '\\', (size_t)(end - at));
        size_t size = (size_t)((escape ? escape : end) - at);
        if (to != at)
            memmove(to, at, size);
        at += size;
        to = escape ? put_escaped(to + size, &at) : to + size;
    }
    text->size = to ? (size_t)(to - text->data) : 0;
    return to != NULL;
}
