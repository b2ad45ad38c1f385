#pragma once

#include "protocol/buffer.h"

#include <poll.h>

/* Buffered output for stdout or stderr that never blocks, so that a slow reader cannot keep leases
 * from being renewed. Its owner bounds what it adds. */
struct writer {
    int fd;
    struct buffer waiting;
    int error; /* of a write that failed, with which `waiting` was dropped */
};

struct pollfd writer_watch(const struct writer *writer);

/* Write as much as goes without waiting. */
void writer_write(struct writer *writer);
