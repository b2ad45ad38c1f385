#pragma once

/* Buffers that hold a node's bookkeeping. One with a piece missing would be misread, so running
 * out of memory ends the process, as it does in GLib; the other nodes take over. */

#include "protocol/buffer.h"

#include <glib.h>

static inline void bytes_check(const struct buffer *buffer)
{
    if (buffer->failed)
        g_error("out of memory");
}

static inline void bytes_add(struct buffer *buffer, struct text text)
{
    buffer_add(buffer, text);
    bytes_check(buffer);
}

/* Copy out the first `size` bytes, which must be there. */
static inline void bytes_peek(const struct buffer *buffer, void *to, size_t size)
{
    memcpy(to, buffer->memory + buffer->start, size);
}

/* So that an idle connection holds little. */
static inline void bytes_shrink(struct buffer *buffer)
{
    enum { IDLE_BYTES_MAX = 1024 };
    if (!buffer_size(buffer) && buffer->capacity > IDLE_BYTES_MAX)
        buffer_deinit(buffer);
}
