#include "daemon/io/connections.h"

#include <errno.h>
#include <event2/event_struct.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_BYTES_MAX = 64 * 1024,
    WRITE_BYTES_MAX = 256 * 1024,
    LINGER_LOOK_US = 10 * 1000,
    LINGER_LOOKS_MAX = 500,
    /* A peer that has vanished is noticed within two minutes. */
    KEEPALIVE_IDLE_S = 60,
    KEEPALIVE_INTERVAL_S = 10,
    KEEPALIVE_PROBES = 6,
};

struct connection {
    struct list in_all;
    struct connections *connections;
    struct carrier carrier;
    struct service *service;
    struct channel *channel; /* NULL while it lingers */
    int fd;
    int linger_looks;
    struct event readable, writable;
    bool is_reading;
};

static void destroy(struct connection *connection)
{
    if (connection->channel)
        connection->service->close(connection->channel);
    event_del(&connection->readable);
    event_del(&connection->writable);
    close(connection->fd);
    list_remove(&connection->in_all);
    connection->connections->count--;
    free(connection);
}

/* Closing with input unread resets the connection, and drops the replies that are still on their
 * way. So wait until the peer has them all. */
static void linger(evutil_socket_t unused, short what, void *context)
{
    (void)unused;
    (void)what;
    struct connection *connection = context;
    ssize_t dropped = recv(connection->fd, NULL, INT32_MAX, MSG_TRUNC);
    int unsent = 0;
    ioctl(connection->fd, SIOCOUTQ, &unsent);
    /* The end of the stream counts as a byte. */
    if (dropped == 0 || (dropped < 0 && (errno != EAGAIN || unsent <= 1)) ||
        ++connection->linger_looks > LINGER_LOOKS_MAX)
        destroy(connection);
    else
        event_add(&connection->readable, &(struct timeval){.tv_usec = LINGER_LOOK_US});
}

static void start_lingering(struct connection *connection)
{
    connection->service->close(connection->channel);
    connection->channel = NULL;
    shutdown(connection->fd, SHUT_WR);
    event_del(&connection->readable);
    event_del(&connection->writable);
    evtimer_assign(&connection->readable, connection->connections->base, linger, connection);
    linger(-1, 0, connection);
}

static void set_reading(struct connection *connection, bool is_reading)
{
    if (is_reading && !connection->is_reading)
        event_add(&connection->readable, NULL);
    else if (!is_reading && connection->is_reading)
        event_del(&connection->readable);
    connection->is_reading = is_reading;
}

static void flush(struct connection *connection)
{
    struct channel *channel = connection->channel;
    struct text output = connection->service->output(channel);
    if (output.size && !event_pending(&connection->writable, EV_WRITE, NULL)) {
        ssize_t sent = send(connection->fd, output.data,
                            output.size < WRITE_BYTES_MAX ? output.size : WRITE_BYTES_MAX, 0);
        if (sent < 0 && errno != EAGAIN) {
            destroy(connection);
            return;
        }
        if (sent > 0)
            connection->service->sent(channel, (size_t)sent);
        output = connection->service->output(channel);
        if (output.size)
            event_add(&connection->writable, NULL);
    }
    enum session_phase phase = connection->service->phase(channel);
    if (phase == SESSION_FINISHED && !output.size)
        start_lingering(connection);
    else if (phase == SESSION_READING)
        set_reading(connection, true);
}

static void attend(struct carrier *carrier)
{
    flush(OWNER(carrier, struct connection, carrier));
}

static void on_writable(evutil_socket_t fd, short what, void *connection)
{
    (void)fd;
    (void)what;
    flush(connection);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct connection *connection = context;
    struct channel *channel = connection->channel;
    enum session_phase phase = connection->service->phase(channel);
    if (phase != SESSION_READING) {
        set_reading(connection, phase == SESSION_BUSY);
        return;
    }
    /* Read onto the stack, so that a connection holds only as much as it has sent. */
    char bytes[READ_BYTES_MAX];
    ssize_t size = recv(fd, bytes, sizeof bytes, 0);
    if (size < 0) {
        if (errno != EAGAIN)
            destroy(connection);
        return;
    }
    connection->service->receive(channel, (struct text){bytes, (size_t)size}, size == 0);
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static void turn_away(int fd, size_t count_max)
{
    struct refusal refusal;
    refuse(&refusal, ERROR_FULL,
           "the daemon has its most connections, %zu; close some, or raise --max-connections",
           count_max);
    log_write(LOG_LEVEL_WARNING, "%s", refusal.message);
    struct buffer line = {0};
    reply_error(&line, &refusal);
    send(fd, buffer_text(&line).data, buffer_size(&line), 0);
    buffer_deinit(&line);
    recv(fd, NULL, INT32_MAX, MSG_TRUNC);
    close(fd);
}

void connections_add(struct connections *connections, int fd)
{
    struct connection *connection =
        connections->count < connections->count_max ? calloc(1, sizeof *connection) : NULL;
    if (!connection) {
        turn_away(fd, connections->count);
        return;
    }
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);

    connection->connections = connections;
    connection->fd = fd;
    connection->carrier.attend = attend;
    connection->service = connections->service;
    connection->channel = connection->service->open(connection->service, &connection->carrier,
                                                    gate_with_grant(GRANT_ALL));
    event_assign(&connection->readable, connections->base, fd, EV_READ | EV_PERSIST, on_readable,
                 connection);
    event_assign(&connection->writable, connections->base, fd, EV_WRITE, on_writable, connection);
    list_append(&connections->all, &connection->in_all);
    connections->count++;
    set_reading(connection, true);
}

void connections_close_all(struct connections *connections)
{
    for (struct list *node; (node = list_pop(&connections->all));)
        destroy(OWNER(node, struct connection, in_all));
}
