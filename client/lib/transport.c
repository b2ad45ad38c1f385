#include "client/lib/transport.h"

#include "client/lib/system.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

enum { READ_BYTES_MAX = 128 * 1024, SEAL_BYTES_MAX = 128 * 1024 };

static bool fail(struct transport *transport, const char *failure)
{
    snprintf(transport->failure, sizeof transport->failure, "%s", failure);
    return false;
}

static bool fail_with_errno(struct transport *transport, int error)
{
    char text[ERROR_BYTES_MAX];
    return fail(transport, strerror_r(error, text, sizeof text));
}

static bool fail_in_tls(struct transport *transport)
{
    snprintf(transport->failure, sizeof transport->failure, "TLS: %s", tls_failure(transport->tls));
    return false;
}

void transport_close(struct transport *transport)
{
    if (transport->fd >= 0)
        close(transport->fd);
    transport->fd = -1;
    transport->state = TRANSPORT_CLOSED;
    buffer_deinit(&transport->ciphertext);
}

static void resolve(const struct server_name *name, int flags, struct addresses *addresses)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    *addresses = (struct addresses){.error = getaddrinfo(name->host, name->port, &hints, &found)};
    if (addresses->error)
        return;
    for (struct addrinfo *at = found; at && addresses->count < ADDRESSES_MAX; at = at->ai_next) {
        addresses->list[addresses->count].size = at->ai_addrlen;
        memcpy(&addresses->list[addresses->count++].where, at->ai_addr, at->ai_addrlen);
    }
    freeaddrinfo(found);
}

/* getaddrinfo has no deadline, so names are looked up on a thread. It shares nothing with the
 * client but a socket pair, and can be abandoned at any time. */
static void *serve_lookup(void *argument)
{
    int fd = (int)(intptr_t)argument;
    struct server_name name;
    struct addresses addresses;
    if (recv(fd, &name, sizeof name, 0) == sizeof name) {
        resolve(&name, 0, &addresses);
        send(fd, &addresses, sizeof addresses, MSG_NOSIGNAL);
    }
    close(fd);
    return NULL;
}

static bool start_lookup(struct transport *transport)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return fail_with_errno(transport, errno);
    transport->fd = pair[0];
    transport->state = TRANSPORT_RESOLVING;

    pthread_t thread;
    if (send(pair[0], transport->name, sizeof *transport->name, MSG_NOSIGNAL) < 0 ||
        thread_start(&thread, serve_lookup, (void *)(intptr_t)pair[1]) != 0) {
        close(pair[1]);
        return fail(transport, "out of memory or threads to look up its name");
    }
    pthread_detach(thread);
    return true;
}

/* `error` is why the address before failed. */
static bool dial_next_address(struct transport *transport, int error)
{
    while (transport->tried < transport->addresses.count) {
        socklen_t size = transport->addresses.list[transport->tried].size;
        struct sockaddr_storage *where = &transport->addresses.list[transport->tried++].where;
        transport_close(transport);
        transport->fd = socket(where->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (transport->fd >= 0 &&
            (connect(transport->fd, (struct sockaddr *)where, size) == 0 || errno == EINPROGRESS)) {
            setsockopt(transport->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            transport->state = TRANSPORT_CONNECTING;
            return true;
        }
        error = errno;
    }
    return fail_with_errno(transport, error);
}

static bool start(struct transport *transport)
{
    struct addresses *addresses = &transport->addresses;
    transport->tried = 0;
    if (transport->name->kind == SERVER_UNIX) {
        struct sockaddr_un where = {.sun_family = AF_UNIX};
        text_put(where.sun_path, text_of(transport->name->host));
        *addresses = (struct addresses){.count = 1, .list[0].size = sizeof where};
        memcpy(&addresses->list[0].where, &where, sizeof where);
    } else {
        resolve(transport->name, AI_NUMERICHOST, addresses);
    }
    return addresses->error ? start_lookup(transport) : dial_next_address(transport, EADDRNOTAVAIL);
}

static bool finish_lookup(struct transport *transport)
{
    struct addresses *addresses = &transport->addresses;
    ssize_t size = recv(transport->fd, addresses, sizeof *addresses, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return true;
    if (size != sizeof *addresses || addresses->error)
        return fail(transport, gai_strerror(addresses->error));
    return dial_next_address(transport, EADDRNOTAVAIL);
}

static bool finish_dialling(struct transport *transport)
{
    if (poll(&(struct pollfd){.fd = transport->fd, .events = POLLOUT}, 1, 0) <= 0)
        return true;
    int error = 0;
    getsockopt(transport->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error)
        return dial_next_address(transport, error);
    bool plain = transport->name->kind != SERVER_TLS;
    transport->state = plain ? TRANSPORT_OPEN : TRANSPORT_HANDSHAKE;
    return plain || tls_begin(transport->tls, transport->name->host, &transport->ciphertext) ||
           fail_in_tls(transport);
}

static bool shake_hands(struct transport *transport)
{
    struct buffer nothing = {0}, unasked = {0};
    bool works = transport_read(transport, &unasked) && transport_write(transport, &nothing);
    buffer_deinit(&unasked);
    if (works && tls_has_shaken_hands(transport->tls))
        transport->state = TRANSPORT_OPEN;
    return works;
}

bool transport_connect(struct transport *transport)
{
    return (transport->state != TRANSPORT_CLOSED || start(transport)) &&
           (transport->state != TRANSPORT_RESOLVING || finish_lookup(transport)) &&
           (transport->state != TRANSPORT_CONNECTING || finish_dialling(transport)) &&
           (transport->state != TRANSPORT_HANDSHAKE || shake_hands(transport));
}

bool transport_read(struct transport *transport, struct buffer *input)
{
    char *room = buffer_reserve(input, READ_BYTES_MAX);
    if (!room)
        return fail_with_errno(transport, ENOMEM);
    ssize_t size = recv(transport->fd, room, READ_BYTES_MAX, 0);
    if (size < 0)
        return errno == EAGAIN || fail_with_errno(transport, errno);
    if (size == 0)
        return fail(transport, "the server closed the connection");
    /* The records are copied away before any plain text is written over them. */
    if (transport->name->kind == SERVER_TLS)
        return tls_decrypt(transport->tls, (struct text){room, (size_t)size}, input,
                           &transport->ciphertext) ||
               fail_in_tls(transport);
    input->end += (size_t)size;
    return true;
}

static bool send_some(struct transport *transport, struct buffer *output)
{
    struct text bytes = buffer_text(output);
    ssize_t size = bytes.size ? send(transport->fd, bytes.data, bytes.size, MSG_NOSIGNAL) : 0;
    if (size >= 0)
        buffer_take(output, (size_t)size);
    /* Replies may still wait behind a closed connection: reading will take them, and then fail. */
    return size >= 0 || errno == EAGAIN || errno == EPIPE || errno == ECONNRESET ||
           fail_with_errno(transport, errno);
}

bool transport_write(struct transport *transport, struct buffer *output)
{
    if (transport->name->kind != SERVER_TLS)
        return send_some(transport, output);
    struct text plain = buffer_text(output);
    if (plain.size && !buffer_size(&transport->ciphertext)) {
        plain.size = plain.size < SEAL_BYTES_MAX ? plain.size : SEAL_BYTES_MAX;
        if (!tls_encrypt(transport->tls, plain, &transport->ciphertext))
            return fail_in_tls(transport);
        buffer_take(output, plain.size);
    }
    return send_some(transport, &transport->ciphertext);
}

bool transport_is_quiet(const struct transport *transport)
{
    return poll(&(struct pollfd){.fd = transport->fd, .events = POLLIN}, 1, 0) == 0;
}

struct delayq_wait transport_wait_for(const struct transport *transport, bool has_output)
{
    bool open = transport->state == TRANSPORT_OPEN;
    return (struct delayq_wait){
        .fd = transport->fd,
        .readable =
            transport->state != TRANSPORT_CLOSED && transport->state != TRANSPORT_CONNECTING,
        .writable = (open && has_output) || buffer_size(&transport->ciphertext) ||
                    transport->state == TRANSPORT_CONNECTING,
        .timeout_ms = -1,
    };
}
