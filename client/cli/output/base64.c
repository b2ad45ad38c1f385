#include "client/cli/output/base64.h"

static const char digits[64] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, struct text bytes)
{
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = bytes.size - at < 3 ? bytes.size - at : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(unsigned char)bytes.data[at + i] << (16 - 8 * i);
        char group[] = "====";
        for (size_t i = 0; i <= count; i++, bits <<= 6)
            group[i] = digits[bits >> 18 & 63];
        buffer_add(out, (struct text){group, 4});
    }
}

bool base64_decode(struct buffer *out, struct text text)
{
    if (text.size % 4)
        return false;
    for (int padding = 0; padding < 2 && text.size && text.data[text.size - 1] == '='; padding++)
        text.size--;
    char *room = buffer_reserve(out, text.size);
    uint32_t bits = 0, held = 0;
    for (size_t at = 0; room && at < text.size; at++) {
        const char *digit = memchr(digits, text.data[at], sizeof digits);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - digits);
        held += 6;
        if (held >= 8) {
            held -= 8;
            *room++ = (char)(bits >> held & 0xFF);
            out->end++;
        }
    }
    return true;
}
