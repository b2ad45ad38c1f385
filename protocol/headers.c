#include "protocol/headers.h"

#include "protocol/names.h"
#include "protocol/words.h"

#include <sys/param.h>

/* One that ends in a hyphen stands for all that start so. */
static const char *const reserved_names[] = {
    "Host",    "Content-Length", "Transfer-Encoding", "Connection",
    "Upgrade", "Expect",         "webhook-",          "delayq-",
};

bool header_take(struct text *headers, struct header *header)
{
    if (!headers->size)
        return false;
    const char *end = memchr(headers->data, '\n', headers->size);
    struct text line = {headers->data, end ? (size_t)(end - headers->data) : headers->size};
    *headers = text_after(*headers, line.size + (end != NULL));
    const char *colon = memchr(line.data, ':', line.size);
    header->name = (struct text){line.data, colon ? (size_t)(colon - line.data) : line.size};
    header->value = blanks_trim(text_after(line, header->name.size + (colon != NULL)));
    return true;
}

bool header_find(struct text headers, struct text name, struct header *header)
{
    while (header_take(&headers, header))
        if (text_equal_nocase(header->name, name))
            return true;
    return false;
}

static bool is_name_byte(char byte)
{
    return ascii_is_digit(byte) || (ascii_lower(byte) >= 'a' && ascii_lower(byte) <= 'z') ||
           (byte && strchr("!#$%&'*+-.^_`|~", byte));
}

static bool is_reserved(struct text name)
{
    for (size_t at = 0; at < sizeof reserved_names / sizeof *reserved_names; at++) {
        struct text reserved = text_of(reserved_names[at]), start = name;
        if (reserved.data[reserved.size - 1] == '-')
            start.size = MIN(name.size, reserved.size);
        if (text_equal_nocase(start, reserved))
            return true;
    }
    return false;
}

static bool refuse_form(struct error *err)
{
    return error_set(err, ERROR_SYNTAX,
                     "a header is written Name: value, with no quotes and no space in the name");
}

bool header_name_check(struct text name, struct error *err)
{
    size_t size = 0;
    while (size < name.size && is_name_byte(name.data[size]))
        size++;
    if (!size || size < name.size)
        return refuse_form(err);
    return !is_reserved(name) ||
           error_set(err, ERROR_DENIED, "the header %s is delayqd's to set; remove it",
                     EXCERPT(name));
}

bool header_check(struct text line, struct error *err)
{
    const char *colon = line.size ? memchr(line.data, ':', line.size) : NULL;
    if (!colon)
        return refuse_form(err);
    struct text name = {line.data, (size_t)(colon - line.data)};
    if (!header_name_check(name, err))
        return false;
    for (size_t at = name.size; at < line.size; at++)
        if (((unsigned char)line.data[at] < ' ' && line.data[at] != '\t') ||
            line.data[at] == '\x7f')
            return error_set(err, ERROR_SYNTAX, "the header %s holds a control character",
                             EXCERPT(name));
    return text_is_utf8(line) ||
           error_set(err, ERROR_SYNTAX, "the header %s is not UTF-8", EXCERPT(name));
}

bool headers_check(struct text headers, struct error *err)
{
    struct text names[HEADERS_MAX];
    size_t count = 0, size = headers.size + 1;
    for (struct header header; header_take(&headers, &header); names[count++] = header.name) {
        if (count == HEADERS_MAX)
            return error_set(err, ERROR_TOO_BIG, "a job has at most %d headers", HEADERS_MAX);
        for (size_t at = 0; at < count; at++)
            if (text_equal_nocase(names[at], header.name))
                return error_set(err, ERROR_SYNTAX,
                                 "the header %s is given twice; give it once, with commas between "
                                 "its values",
                                 EXCERPT(header.name));
    }
    return size - count <= HEADERS_BYTES_MAX ||
           error_set(err, ERROR_TOO_BIG,
                     "a job's headers are at most %d bytes together, and these have %zu",
                     HEADERS_BYTES_MAX, size - count);
}

bool header_is_trace(struct text name)
{
    return text_equal_nocase(name, TEXT("traceparent")) ||
           text_equal_nocase(name, TEXT("tracestate"));
}

bool headers_only_trace(struct text headers)
{
    for (struct header header; header_take(&headers, &header);)
        if (!header_is_trace(header.name))
            return false;
    return true;
}
