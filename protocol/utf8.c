#include "protocol/names.h"
#include "protocol/words.h"

#include <stdio.h>

enum { CHARACTER_BYTES_MAX = 4, ESCAPE_BYTES = sizeof "\\xNN" - 1 };

static bool is_continuation(char c)
{
    return ((unsigned char)c & 0xC0) == 0x80;
}

/* The size of the first character of a text that is not empty; 0 if it is broken. */
static size_t character_read(struct text text, uint32_t *code)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    *code = (unsigned char)text.data[0];
    if (*code < 0x80)
        return 1;
    size_t size = *code >= 0xF0 ? 4 : *code >= 0xE0 ? 3 : 2;
    if (*code < 0xC0 || *code > 0xF4 || size > text.size)
        return 0;
    *code &= 0x7FU >> size;
    for (size_t i = 1; i < size; i++) {
        if (!is_continuation(text.data[i]))
            return 0;
        *code = *code << 6 | ((unsigned char)text.data[i] & 0x3FU);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < least[size] || *code > 0x10FFFF || surrogate ? 0 : size;
}

/* How many bytes at the front are whole characters, with or without the control characters. */
static size_t valid_span(struct text text, bool controls)
{
    size_t at = 0;
    while ((at += text_span(text_after(text, at), controls ? 0 : ' ', true)) < text.size) {
        uint32_t code;
        size_t size = character_read(text_after(text, at), &code);
        if (!size || (!controls && code < 0xA0))
            break;
        at += size;
    }
    return at;
}

bool text_is_utf8(struct text text)
{
    return !text.size || valid_span(text, true) == text.size;
}

bool text_is_printable(struct text text)
{
    return !text.size || valid_span(text, false) == text.size;
}

void utf8_repair(char *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        uint32_t code;
        size_t step = character_read((struct text){bytes + at, size - at}, &code);
        if (step && code)
            at += step;
        else
            bytes[at++] = '?';
    }
}

struct text text_cut(struct text text, size_t size)
{
    if (text.size <= size)
        return text;
    for (int back = 1; back < CHARACTER_BYTES_MAX && size && is_continuation(text.data[size]);
         back++)
        size--;
    return (struct text){text.data, size};
}

/* Take a printable run off a text that is not empty, or else one byte, given as an escape. */
static struct text printable_take(struct text *rest, char escape[ESCAPE_BYTES + 1])
{
    struct text run = {rest->data, valid_span(*rest, false)};
    *rest = text_after(*rest, run.size ? run.size : 1);
    if (run.size)
        return run;
    snprintf(escape, ESCAPE_BYTES + 1, "\\x%02x", (unsigned char)run.data[0]);
    return (struct text){escape, ESCAPE_BYTES};
}

void buffer_add_printable(struct buffer *buffer, struct text text)
{
    char escape[ESCAPE_BYTES + 1];
    while (text.size)
        buffer_add(buffer, printable_take(&text, escape));
}

/* Most refusals call this, and the flattened parser would hold a copy for each. */
__attribute__((noinline)) struct excerpt excerpt_of(struct text text)
{
    struct excerpt excerpt = {{0}};
    char escape[ESCAPE_BYTES + 1];
    char *end = excerpt.string;
    char safe[2 * sizeof excerpt.string];
    text = text_without_credentials(text, safe, sizeof safe);
    while (text.size) {
        size_t room = sizeof excerpt.string - sizeof "..." - (size_t)(end - excerpt.string);
        struct text piece = printable_take(&text, escape);
        if (piece.size > room) {
            if (piece.data != escape)
                end = text_put(end, text_cut(piece, room));
            text_put(end, TEXT("..."));
            break;
        }
        end = text_put(end, piece);
    }
    return excerpt;
}
