#include "protocol/json.h"

#include "protocol/headers.h"
#include "protocol/names.h"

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

static char *put_control(char *to, unsigned char byte)
{
    static const char letters[' '] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r'};
    *to++ = '\\';
    if (letters[byte]) {
        *to++ = letters[byte];
        return to;
    }
    to = text_put(to, TEXT("u00"));
    *to++ = (char)('0' + byte / 16);
    *to++ = "0123456789ABCDEF"[byte % 16];
    return to;
}

/* Payloads are often JSON, with a quote every few bytes. So quotes take no branch here. jansson
 * needs over five times as long for those. */
static char *put_escaped(char *to, struct text text)
{
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (byte < ' ') {
            to = put_control(to, byte);
            continue;
        }
        *to = '\\';
        to += (byte == '"') | (byte == '\\');
        *to++ = (char)byte;
    }
    return to;
}

size_t json_add_piece(struct buffer *out, struct text text)
{
    struct text piece = text_cut(text, JSON_PIECE_BYTES);
    size_t plain = json_plain_span(piece);
    buffer_add(out, (struct text){piece.data, plain});
    if (plain < piece.size) {
        char escaped[JSON_PIECE_BYTES * (sizeof "\\u0000" - 1)];
        char *end = put_escaped(escaped, text_after(piece, plain));
        buffer_add(out, (struct text){escaped, (size_t)(end - escaped)});
    }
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
