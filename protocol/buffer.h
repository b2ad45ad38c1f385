#pragma once

#include "protocol/text.h"

#include <stdint.h>

/* Bytes that grow at the back and are taken from the front. Zeroed, it is empty. Its owner sets
 * the bound. When memory runs out `failed` is set and stays set, so one check covers many adds. */
struct buffer {
    char *memory;
    size_t start, end, capacity;
    bool failed;
};

void buffer_deinit(struct buffer *buffer);

/* The slow part of buffer_reserve. */
char *buffer_grow(struct buffer *buffer, size_t size);

/* Room for `size` more bytes at the back, or NULL. Add what was written there to `end`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->memory && buffer->capacity - buffer->end >= size)
        return buffer->memory + buffer->end;
    return buffer_grow(buffer, size);
}

/* Take in the reserved room up to `end`. */
static inline void buffer_fill_to(struct buffer *buffer, const char *end)
{
    buffer->end = (size_t)(end - buffer->memory);
}

static inline void buffer_add(struct buffer *buffer, struct text text)
{
    char *room = buffer_reserve(buffer, text.size);
    if (room)
        buffer_fill_to(buffer, text_put(room, text));
}

enum { NUMBER_BYTES_MAX = 20 };

/* Write it in decimal, and return the place after it. It may use all of NUMBER_BYTES_MAX. */
char *number_put(char *to, int64_t number);

void buffer_add_number(struct buffer *buffer, int64_t number);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Add all of `from`, which is left empty. Into an empty buffer this copies nothing, nor where
 * `from` has room at its front for what the buffer holds. */
void buffer_move(struct buffer *buffer, struct buffer *from);

/* Give back memory that is far more than it holds. Its bytes may move. */
void buffer_shrink(struct buffer *buffer);

/* Drop `size` bytes from the front. They stay readable until the next add. */
void buffer_take(struct buffer *buffer, size_t size);

static inline size_t buffer_size(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->memory ? buffer->memory + buffer->start : "", buffer_size(buffer)};
}
