#pragma once

/* Each of these takes something off the front of `rest`, or returns false and takes nothing. */

#include "protocol/buffer.h"
#include "protocol/words.h"

static inline void scan_skip(struct text *rest, size_t size)
{
    *rest = (struct text){rest->data + size, rest->size - size};
}

static inline bool scan_prefix(struct text *rest, struct text prefix)
{
    if (!text_starts_with(*rest, prefix))
        return false;
    scan_skip(rest, prefix.size);
    return true;
}

/* All up to the next `stop`, which is dropped. */
static inline bool scan_until(struct text *rest, char stop, struct text *part)
{
    const char *end = memchr(rest->data, stop, rest->size);
    if (!end)
        return false;
    *part = (struct text){rest->data, (size_t)(end - rest->data)};
    scan_skip(rest, part->size + 1);
    return true;
}

/* A line, without its CRLF. */
static inline bool scan_line(struct text *rest, struct text *line)
{
    if (!scan_until(rest, '\n', line))
        return false;
    line->size -= line->size && line->data[line->size - 1] == '\r';
    return true;
}

/* `size` bytes, and the CRLF after them. */
static inline bool scan_block(struct text *rest, uint64_t size, struct text *block)
{
    if (rest->size < 2 || rest->size - 2 < size)
        return false;
    *block = (struct text){rest->data, size};
    scan_skip(rest, size + 2);
    return true;
}

static inline bool scan_number(struct text *rest, uint64_t *number)
{
    int64_t value;
    bool found = number_take(rest, &value);
    *number = (uint64_t)value;
    return found;
}

/* Drop from `input` all that lies before `rest`. */
static inline void scan_commit(struct buffer *input, struct text rest)
{
    buffer_take(input, buffer_size(input) - rest.size);
}
