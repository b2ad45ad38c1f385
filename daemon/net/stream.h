#pragma once

/* A non-blocking connection, plain or TLS after its handshake. It keeps no input of its own, so
 * level-triggered events on `fd` say all that there is to know. */

#include "protocol/text.h"

#include <openssl/types.h>
#include <sys/socket.h>

struct stream {
    int fd;
    SSL *ssl; /* NULL when plain */
};

/* A whole TLS record. */
enum { STREAM_ROOM_BYTES_MIN = 16 * 1024 };

ssize_t stream_read_tls(struct stream *stream, char *room, size_t size);
ssize_t stream_write_tls(struct stream *stream, struct text bytes);

/* As recv: 0 at the end, or -1 with errno, EAGAIN for "wait until it is readable".
 * `size` is at least STREAM_ROOM_BYTES_MIN. */
static inline ssize_t stream_read(struct stream *stream, char *room, size_t size)
{
    return stream->ssl ? stream_read_tls(stream, room, size) : recv(stream->fd, room, size, 0);
}

/* As send. The next call must start with the bytes that were not taken; they may have moved. */
static inline ssize_t stream_write(struct stream *stream, struct text bytes)
{
    return stream->ssl ? stream_write_tls(stream, bytes)
                       : send(stream->fd, bytes.data, bytes.size, 0);
}

/* Say that nothing more will be sent. What is left is a plain socket, good only for draining. */
void stream_shut(struct stream *stream);
void stream_close(struct stream *stream);

/* No delay for small writes, and a peer that has vanished is noticed within two minutes. */
void socket_tune(int fd);
