#include "protocol/json.h"

#include "protocol/headers.h"
#include "protocol/names.h"

#include <jansson.h>

void json_add_opening(struct buffer *out, const char *key, const char *opening)
{
    struct text name = text_of(key ? key : ""), start = text_of(opening);
    char *to = buffer_reserve(out, sizeof ",\"\":" + name.size + start.size);
    if (!to)
        return;
    char last = (char)(buffer_size(out) ? to[-1] : ' ');
    if (last != '{' && last != '[' && last != ':' && last != ' ' && last != '\n')
        *to++ = ',';
    if (key)
        to = text_put(text_put(text_put(to, TEXT("\"")), name), TEXT("\":"));
    buffer_fill_to(out, text_put(to, start));
}

void json_add_number(struct buffer *out, const char *key, int64_t number)
{
    json_add_opening(out, key, "");
    buffer_add_number(out, number);
}

void json_add_flag(struct buffer *out, const char *key, bool flag)
{
    json_add_opening(out, key, flag ? "true" : "false");
}

static bool needs_escapes(struct text text)
{
    bool needs = false;
    for (size_t at = json_plain_span(text); at < text.size; at++)
        needs |=
            (unsigned char)text.data[at] < ' ' || text.data[at] == '"' || text.data[at] == '\\';
    return needs;
}

size_t json_add_piece(struct buffer *out, struct text text)
{
    struct text piece = text_cut(text, JSON_PIECE_BYTES);
    if (!needs_escapes(piece)) {
        buffer_add(out, piece);
        return piece.size;
    }
    char quoted[JSON_PIECE_BYTES * (sizeof "\\u0000" - 1) + 2];
    json_auto_t *string = json_stringn_nocheck(piece.data, piece.size);
    size_t size = string ? json_dumpb(string, quoted, sizeof quoted, JSON_ENCODE_ANY) : 0;
    out->failed |= !size;
    if (size)
        buffer_add(out, (struct text){quoted + 1, size - 2});
    return piece.size;
}

static void add_escaped(struct buffer *out, struct text text)
{
    struct buffer printable = {0};
    if (!text_is_utf8(text)) {
        buffer_add_printable(&printable, text);
        text = buffer_text(&printable);
    }
    while (text.size)
        text = text_after(text, json_add_piece(out, text));
    out->failed |= printable.failed;
    buffer_deinit(&printable);
}

void json_add_text(struct buffer *out, const char *key, struct text text)
{
    if (!text.size) {
        json_add_opening(out, key, "null");
        return;
    }
    json_add_opening(out, key, "\"");
    if (json_plain_span(text) == text.size)
        buffer_add(out, text);
    else
        add_escaped(out, text);
    buffer_add(out, TEXT("\""));
}

void json_add_headers(struct buffer *out, const char *key, struct text headers, bool shows_values)
{
    json_add_opening(out, key, "{");
    for (struct header header; header_take(&headers, &header);) {
        json_add_text(out, NULL, header.name);
        buffer_add(out, TEXT(":"));
        if (shows_values && !header.value.size)
            buffer_add(out, TEXT("\"\""));
        else
            json_add_text(out, NULL, shows_values ? header.value : TEXT(""));
    }
    buffer_add(out, TEXT("}"));
}
