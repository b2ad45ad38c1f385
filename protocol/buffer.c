#include "protocol/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { CAPACITY_MIN = 256, NUMBER_BYTES_MAX = 20 };

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->memory);
    *buffer = (struct buffer){0};
}

static char *make_room(struct buffer *buffer, size_t size)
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

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->memory && buffer->capacity - buffer->end >= size)
        return buffer->memory + buffer->end;
    return make_room(buffer, size);
}

void buffer_add(struct buffer *buffer, struct text text)
{
    char *room = buffer_reserve(buffer, text.size);
    if (room) {
        text_put(room, text);
        buffer->end += text.size;
    }
}

/* Not printf: that would be a third of the cost of a PUT. */
void buffer_add_number(struct buffer *buffer, int64_t number)
{
    char digits[NUMBER_BYTES_MAX];
    size_t first = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    /* Four digits a step: each division of `rest` has to wait for the one before. */
    for (; rest >= 10000; rest /= 10000) {
        unsigned group = (unsigned)(rest % 10000);
        digits[--first] = (char)('0' + group % 10);
        digits[--first] = (char)('0' + group / 10 % 10);
        digits[--first] = (char)('0' + group / 100 % 10);
        digits[--first] = (char)('0' + group / 1000);
    }
    do {
        digits[--first] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0)
        digits[--first] = '-';
    buffer_add(buffer, (struct text){digits + first, sizeof digits - first});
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
