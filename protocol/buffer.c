#include "protocol/buffer.h"

#include <endian.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { CAPACITY_MIN = 256 };

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->memory);
    *buffer = (struct buffer){0};
}

char *buffer_grow(struct buffer *buffer, size_t size)
{
    size_t held = buffer_size(buffer);
    /* Sliding only when it frees as much as it moves keeps the cost linear. */
    if (buffer->memory && buffer->start >= held) {
        memmove(buffer->memory, buffer->memory + buffer->start, held);
        buffer->start = 0;
        buffer->end = held;
        if (buffer->capacity - held >= size)
            return buffer->memory + held;
    }
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : CAPACITY_MIN;
    if (capacity < buffer->end + size)
        capacity = buffer->end + size;
    char *memory = realloc(buffer->memory, capacity);
    if (!memory) {
        buffer->failed = true;
        return NULL;
    }
    buffer->memory = memory;
    buffer->capacity = capacity;
    return memory + buffer->end;
}

/* The digits of a number below 10^8, one in each byte, with the first in the lowest. Each step
 * halves all the groups at once. Not printf: that would be a third of the cost of a PUT. */
static uint64_t eight_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | (number % 10000) << 32;
    uint64_t hundreds = (fours * 5243 >> 19) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

static char *digits_put(char *to, uint64_t digits, int skipped)
{
    digits = htole64((digits | UINT64_C(0x3030303030303030)) >> skipped * CHAR_BIT);
    memcpy(to, &digits, sizeof digits);
    return to + sizeof digits - skipped;
}

static char *leading_digits_put(char *to, uint64_t number)
{
    uint64_t digits = eight_digits(number);
    return digits_put(to, digits, __builtin_ctzll(digits | UINT64_C(1) << 56) / CHAR_BIT);
}

__attribute__((flatten)) char *number_put(char *to, int64_t number)
{
    const uint64_t group = 100000000;
    uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number;
    if (number < 0)
        *to++ = '-';
    if (size < 10) {
        *to = (char)('0' + size);
        return to + 1;
    }
    if (size < group)
        return leading_digits_put(to, size);
    uint64_t front = size / group;
    to = front < group
             ? leading_digits_put(to, front)
             : digits_put(leading_digits_put(to, front / group), eight_digits(front % group), 0);
    return digits_put(to, eight_digits(size % group), 0);
}

void buffer_add_number(struct buffer *buffer, int64_t number)
{
    char *room = buffer_reserve(buffer, NUMBER_BYTES_MAX);
    if (room)
        buffer_fill_to(buffer, number_put(room, number));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *room = buffer_reserve(buffer, size + 1);
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf(room, size + 1, format, arguments);
    va_end(arguments);
    buffer->end += size;
}

void buffer_move(struct buffer *buffer, struct buffer *from)
{
    if (!buffer_size(buffer) && !buffer->failed) {
        struct buffer spare = *buffer;
        *buffer = *from;
        *from = spare;
        return;
    }
    if (from->start >= buffer_size(buffer) && !buffer->failed) {
        from->start -= buffer_size(buffer);
        text_put(from->memory + from->start, buffer_text(buffer));
        buffer_deinit(buffer);
        *buffer = *from;
        *from = (struct buffer){0};
        return;
    }
    buffer_add(buffer, buffer_text(from));
    buffer->failed = buffer->failed || from->failed;
    buffer_deinit(from);
}

void buffer_shrink(struct buffer *buffer)
{
    if (buffer->failed || buffer->capacity <= 4 * (buffer_size(buffer) + CAPACITY_MIN))
        return;
    struct buffer smaller = {0};
    if (buffer_size(buffer))
        buffer_add(&smaller, buffer_text(buffer));
    if (smaller.failed)
        return;
    buffer_deinit(buffer);
    *buffer = smaller;
}

void buffer_take(struct buffer *buffer, size_t size)
{
    buffer->start += size;
    if (buffer->start == buffer->end)
        buffer->start = buffer->end = 0;
}
