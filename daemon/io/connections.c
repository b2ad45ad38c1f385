#include "daemon/io/connections.h"

#include <errno.h>
#include <event2/event_struct.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    READ_BYTES_MAX = 64 * 1024,
    WRITE_BYTES_MAX = 256 * 1024,
    LINGER_LOOK_US = 10 * 1000,
    LINGER_LOOKS_MAX = 500,
};

struct connection {
    struct list in_all;
    struct connections *connections;
    struct carrier carrier;
    struct service *service;
    struct channel *channel; /* NULL while it lingers */
    struct stream stream;
    struct stranger stranger;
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
    stream_close(&connection->stream);
    strangers_remove(&connection->connections->strangers, &connection->stranger);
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
    ssize_t dropped = recv(connection->stream.fd, NULL, INT32_MAX, MSG_TRUNC);
    int unsent = 0;
    ioctl(connection->stream.fd, SIOCOUTQ, &unsent);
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
    stream_shut(&connection->stream);
    event_del(&connection->readable);
    event_del(&connection->writable);
    evtimer_assign(&connection->readable, connection->connections->network->base, linger,
                   connection);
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
    if (is_stranger(&connection->stranger) && connection->service->is_admitted(channel))
        strangers_remove(&connection->connections->strangers, &connection->stranger);
    struct text output = connection->service->output(channel);
    if (output.size && !event_pending(&connection->writable, EV_WRITE, NULL)) {
        output.size = MIN(output.size, WRITE_BYTES_MAX);
        ssize_t sent = stream_write(&connection->stream, output);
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
    (void)fd;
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
    ssize_t size =
        stream_read(&connection->stream, bytes,
                    is_stranger(&connection->stranger) ? STREAM_ROOM_BYTES_MIN : sizeof bytes);
    if (size < 0) {
        if (errno != EAGAIN)
            destroy(connection);
        return;
    }
    connection->service->receive(channel, (struct text){bytes, (size_t)size}, size == 0);
}

/* As far as the socket takes it at once. */
static void say_last(struct stream *stream, enum log_level level, const struct refusal *refusal)
{
    log_write(level, "closing a connection: %s", refusal->message);
    struct buffer line = {0};
    reply_error(&line, refusal);
    stream_write(stream, buffer_text(&line));
    buffer_deinit(&line);
    stream_shut(stream);
    recv(stream->fd, NULL, INT32_MAX, MSG_TRUNC);
}

static void turn_away(struct stream stream, size_t count_max)
{
    struct refusal refusal;
    refuse(&refusal, ERROR_FULL,
           "the daemon has its most connections, %zu; close some, or raise --max-connections",
           count_max);
    say_last(&stream, LOG_LEVEL_WARNING, &refusal);
    stream_close(&stream);
}

static void dismiss(struct stranger *stranger)
{
    struct connection *connection = OWNER(stranger, struct connection, stranger);
    struct refusal refusal;
    refuse(&refusal, ERROR_AUTH, "no valid token came in time; send AUTH <token> on connecting");
    if (connection->channel && !connection->service->output(connection->channel).size)
        say_last(&connection->stream, LOG_LEVEL_INFO, &refusal);
    destroy(connection);
}

static void add_stranger(struct connections *connections, struct connection *connection)
{
    if (!strangers_add(&connections->strangers, &connection->stranger))
        for (guint i = 0; i < connections->listeners->len; i++)
            listener_rest(connections->listeners->pdata[i]);
}

static void arrive(void *context, struct stream stream)
{
    struct connections *connections = context;
    struct connection *connection =
        connections->count < connections->count_max ? calloc(1, sizeof *connection) : NULL;
    if (!connection) {
        turn_away(stream, connections->count);
        return;
    }
    const struct network *network = connections->network;
    struct gate gate = gate_with_keyring(network->keyring);
    connection->connections = connections;
    connection->stream = stream;
    connection->carrier.attend = attend;
    connection->service = connections->service;
    connection->channel =
        connection->service->open(connection->service, &connection->carrier, gate);
    event_assign(&connection->readable, network->base, stream.fd, EV_READ | EV_PERSIST, on_readable,
                 connection);
    event_assign(&connection->writable, network->base, stream.fd, EV_WRITE, on_writable,
                 connection);
    list_append(&connections->all, &connection->in_all);
    connections->count++;
    if (!gate.is_admitted)
        add_stranger(connections, connection);
    set_reading(connection, true);
}

static void destroy_listener(void *listener)
{
    listener_destroy(listener);
}

void connections_init(struct connections *connections, const struct network *network,
                      struct service *service, size_t count_max)
{
    *connections = (struct connections){
        .network = network,
        .service = service,
        .listeners = g_ptr_array_new_with_free_func(destroy_listener),
        .count_max = count_max,
    };
    strangers_init(&connections->strangers, network->base, MIN(STRANGERS_MAX, count_max / 2 + 1),
                   dismiss);
}

void connections_deinit(struct connections *connections)
{
    if (!connections->listeners)
        return;
    g_ptr_array_unref(connections->listeners);
    connections_close_all(connections);
    strangers_deinit(&connections->strangers);
}

bool connections_listen(struct connections *connections, const struct port *port)
{
    struct listener *listener = listener_create(connections->network, port, arrive, connections);
    if (listener)
        g_ptr_array_add(connections->listeners, listener);
    return listener != NULL;
}

void connections_stop_listening(struct connections *connections)
{
    g_ptr_array_set_size(connections->listeners, 0);
}

void connections_close_all(struct connections *connections)
{
    for (struct list *node; (node = list_pop(&connections->all));)
        destroy(OWNER(node, struct connection, in_all));
}
