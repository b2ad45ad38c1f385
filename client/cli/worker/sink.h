#pragma once

#include <stdbool.h>

/* Tells when the bytes written to a descriptor have arrived. A write that succeeds does not show
 * that: the kernel drops what a reader leaves in a pipe, and a power cut what is not yet synced. */
struct sink {
    int fd;
    enum { SINK_FILE, SINK_PIPE, SINK_SOCKET, SINK_DEVICE } kind;
};

struct sink sink_of(int fd);

/* 0 once all that was written has arrived, EAGAIN until then, EPIPE if the reader has gone without
 * it, or another errno. A file is synced. Over TCP, only arrival at the other host can be known. */
int sink_confirm(struct sink sink);
