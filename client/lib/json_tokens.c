#include "client/lib/json_tokens.h"

#include <stdlib.h>

/* jsmn has checked that four hexadecimal digits are there. */
static char *put_code_point(char *to, const char *digits)
{
    char string[5] = "";
    unsigned long code = strtoul(memcpy(string, digits, 4), NULL, 16);
    if (!code || (code >= 0xD800 && code <= 0xDFFF))
        return NULL;
    if (code < 0x80) {
        *to++ = (char)code;
        return to;
    }
    if (code >= 0x800)
        *to++ = (char)(0xE0 | code >> 12);
    *to++ = (char)(code < 0x800 ? 0xC0 | code >> 6 : 0x80 | (code >> 6 & 0x3F));
    *to++ = (char)(0x80 | (code & 0x3F));
    return to;
}

char *token_unescape(char *to, struct text escaped)
{
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *from = escaped.data, *end = escaped.data + escaped.size;
    for (const char *slash; to && (slash = memchr(from, '\\', (size_t)(end - from)));) {
        const char *escape = memchr(escapes, slash[1], sizeof escapes - 1);
        to = text_put(to, (struct text){from, (size_t)(slash - from)});
        from = slash + (escape ? strlen("\\n") : strlen("\\u0041"));
        if (escape)
            *to++ = meanings[escape - escapes];
        else
            to = from <= end ? put_code_point(to, slash + 2) : NULL;
    }
    return to ? text_put(to, (struct text){from, (size_t)(end - from)}) : NULL;
}
