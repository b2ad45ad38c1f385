#include "daemon/net/stream.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

enum {
    /* Encrypting this much takes some tens of microseconds. */
    TLS_WRITE_BYTES_MAX = 64 * 1024,
    KEEPALIVE_IDLE_S = 60,
    KEEPALIVE_INTERVAL_S = 10,
    KEEPALIVE_PROBES = 6,
};

static ssize_t fail(int error)
{
    ERR_clear_error();
    errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
    return -1;
}

ssize_t stream_read_tls(struct stream *stream, char *room, size_t size)
{
    size_t taken;
    ERR_clear_error();
    if (SSL_read_ex(stream->ssl, room, size, &taken))
        return (ssize_t)taken;
    int error = SSL_get_error(stream->ssl, 0);
    return error == SSL_ERROR_ZERO_RETURN ? 0 : fail(error);
}

ssize_t stream_write_tls(struct stream *stream, struct text bytes)
{
    size_t sent = 0;
    ERR_clear_error();
    for (size_t taken; sent < bytes.size && sent < TLS_WRITE_BYTES_MAX; sent += taken) {
        if (!SSL_write_ex(stream->ssl, bytes.data + sent, bytes.size - sent, &taken)) {
            fail(SSL_get_error(stream->ssl, 0));
            return sent ? (ssize_t)sent : -1;
        }
    }
    return (ssize_t)sent;
}

void stream_shut(struct stream *stream)
{
    if (stream->ssl) {
        SSL_shutdown(stream->ssl);
        SSL_free(stream->ssl);
        stream->ssl = NULL;
    }
    shutdown(stream->fd, SHUT_WR);
}

void stream_close(struct stream *stream)
{
    SSL_free(stream->ssl);
    close(stream->fd);
    *stream = (struct stream){.fd = -1};
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

void socket_tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
}
