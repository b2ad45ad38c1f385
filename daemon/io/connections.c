#include "daemon/io/connections.h"

#include "daemon/log/log.h"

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
    /* A connection that has been idle for less than this never makes way for a new one. */
    IDLE_US_MIN = 500 * 1000,
};

struct connection {
    struct list in_all;
    struct connection_group *group;
    struct session_owner owner;
    const struct front_end *front_end;
    void *channel; /* NULL while it lingers */
    struct stream stream;
    struct timeout timeout;
    int linger_looks;
    struct event readable, writable;
    bool is_reading;
};

static void destroy(struct connection *connection)
{
    if (connection->channel)
        connection->front_end->close(connection->channel);
    event_del(&connection->readable);
    event_del(&connection->writable);
    stream_close(&connection->stream);
    timeout_stop(&connection->timeout);
    list_remove(&connection->in_all);
    connection->group->count--;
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
    connection->front_end->close(connection->channel);
    connection->channel = NULL;
    stream_shut(&connection->stream);
    event_del(&connection->readable);
    event_del(&connection->writable);
    evtimer_assign(&connection->readable, connection->group->connections->network->base, linger,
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

static bool lacks_token(const struct connection *connection)
{
    return connection->timeout.owner == &connection->group->timeouts[WAIT_TOKEN];
}

/* Each response renews the time for the next request. Not so while many clients lack a token, or
 * they could keep their places by asking for what needs none. */
static void update_timeout(struct connection *connection, bool has_sent)
{
    const struct front_end *front_end = connection->front_end;
    enum client_wait wait = WAIT_TOKEN;
    if (front_end->is_admitted(connection->channel))
        wait = front_end->awaits ? front_end->awaits(connection->channel) : WAIT_NONE;
    struct timeouts *timeouts = &connection->group->timeouts[wait];
    if (wait == WAIT_NONE)
        timeout_stop(&connection->timeout);
    else if (connection->timeout.owner != timeouts ||
             (has_sent && front_end->awaits && !timeouts_are_many(timeouts)))
        timeout_start(&connection->timeout, timeouts);
}

static void flush(struct connection *connection)
{
    void *channel = connection->channel;
    ssize_t sent = 0;
    struct text output = connection->front_end->output(channel);
    if (output.size && !event_pending(&connection->writable, EV_WRITE, NULL)) {
        output.size = MIN(output.size, WRITE_BYTES_MAX);
        sent = stream_write(&connection->stream, output);
        if (sent < 0 && errno != EAGAIN) {
            destroy(connection);
            return;
        }
        if (sent > 0)
            connection->front_end->sent(channel, (size_t)sent);
        output = connection->front_end->output(channel);
        if (output.size)
            event_add(&connection->writable, NULL);
    }
    if (connection->timeout.owner || connection->front_end->awaits)
        update_timeout(connection, sent > 0);
    enum session_phase phase = connection->front_end->phase(channel);
    if (phase == SESSION_FINISHED && !output.size)
        start_lingering(connection);
    else if (phase == SESSION_READING)
        set_reading(connection, true);
}

static void notify(struct session_owner *owner)
{
    flush(OWNER(owner, struct connection, owner));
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
    void *channel = connection->channel;
    enum session_phase phase = connection->front_end->phase(channel);
    if (phase != SESSION_READING) {
        set_reading(connection, phase == SESSION_BUSY);
        return;
    }
    /* Read onto the stack, so that a connection holds only as much as it has sent. */
    char bytes[READ_BYTES_MAX];
    ssize_t size = stream_read(&connection->stream, bytes,
                               lacks_token(connection) ? STREAM_ROOM_BYTES_MIN : sizeof bytes);
    if (size < 0) {
        if (errno != EAGAIN)
            destroy(connection);
        return;
    }
    connection->front_end->receive(channel, (struct text){bytes, (size_t)size}, size == 0);
}

/* As far as the socket takes it at once. */
static void send_last_error(struct stream *stream, const struct front_end *front_end,
                            enum log_level level, const struct error *err)
{
    log_write(level, "closing a connection: %s", err->message);
    struct buffer line = {0};
    front_end->write_error(&line, err);
    stream_write(stream, buffer_text(&line));
    buffer_deinit(&line);
    stream_shut(stream);
    recv(stream->fd, NULL, INT32_MAX, MSG_TRUNC);
}

static void expire(struct timeout *timeout)
{
    struct connection *connection = OWNER(timeout, struct connection, timeout);
    const struct front_end *front_end = connection->front_end;
    struct error err;
    error_set(&err, ERROR_AUTH, "no valid token came in time; send AUTH <token> on connecting");
    if (!front_end->awaits && connection->channel && !front_end->output(connection->channel).size)
        send_last_error(&connection->stream, front_end, LOG_LEVEL_INFO, &err);
    else
        stream_shut(&connection->stream);
    destroy(connection);
}

static bool close_an_idle_one(struct connection_group *group)
{
    for (enum client_wait wait = 0; wait < WAIT_NONE; wait++) {
        struct timeout *oldest = timeouts_oldest(&group->timeouts[wait], IDLE_US_MIN);
        if (oldest) {
            expire(oldest);
            return true;
        }
    }
    return false;
}

static bool make_room(struct connection_group *group)
{
    struct connections *connections = group->connections;
    size_t counted = 0;
    for (enum port_kind kind = 0; kind < PORT_KINDS; kind++) {
        const struct connection_group *each = &connections->groups[kind];
        counted += each->count - MIN(each->count, each->reserved);
    }
    if (group->count < group->reserved || counted < connections->count_max)
        return true;
    struct connection_group *http = &connections->groups[PORT_HTTP];
    return (group == http || http->count > http->reserved) && close_an_idle_one(http);
}

static void turn_away(const struct connection_group *group, struct stream stream)
{
    struct error err;
    error_set(&err, ERROR_FULL,
              "the daemon has its most connections, %zu; close some, or raise --max-connections",
              group->connections->count_max);
    send_last_error(&stream, &group->front_end, LOG_LEVEL_WARNING, &err);
    stream_close(&stream);
}

static void on_accepted(void *context, struct stream stream)
{
    struct connection_group *group = context;
    struct connection *connection = make_room(group) ? calloc(1, sizeof *connection) : NULL;
    if (!connection) {
        turn_away(group, stream);
        return;
    }
    const struct network *network = group->connections->network;
    connection->group = group;
    connection->stream = stream;
    connection->owner.notify = notify;
    connection->front_end = &group->front_end;
    connection->channel = group->front_end.open(group->front_end.context, &connection->owner,
                                                gate_with_keyring(network->keyring));
    event_assign(&connection->readable, network->base, stream.fd, EV_READ | EV_PERSIST, on_readable,
                 connection);
    event_assign(&connection->writable, network->base, stream.fd, EV_WRITE, on_writable,
                 connection);
    list_append(&group->connections->all, &connection->in_all);
    group->count++;
    update_timeout(connection, false);
    if (group->timeouts[WAIT_TOKEN].count >= group->unauthenticated_max)
        for (guint i = 0; i < group->listeners->len; i++)
            listener_pause(group->listeners->pdata[i]);
    set_reading(connection, true);
}

static void destroy_listener(void *listener)
{
    listener_destroy(listener);
}

void connections_init(struct connections *connections, const struct network *network,
                      size_t count_max)
{
    *connections = (struct connections){.network = network, .count_max = count_max};
    for (enum port_kind kind = 0; kind < PORT_KINDS; kind++) {
        size_t reserved = kind == PORT_HTTP ? HTTP_CONNECTIONS_RESERVED : 0;
        size_t unauthenticated_max = MIN(UNAUTHENTICATED_MAX, (count_max + reserved) / 2 + 1);
        struct connection_group *group = &connections->groups[kind];
        *group = (struct connection_group){
            .connections = connections,
            .listeners = g_ptr_array_new_with_free_func(destroy_listener),
            .reserved = reserved,
            .unauthenticated_max = unauthenticated_max,
            .timeouts = {[WAIT_TOKEN] = {.length_us = AUTH_TIMEOUT_S * US_PER_S,
                                         .many = MAX(unauthenticated_max / 2, 1),
                                         .many_length_us = AUTH_TIMEOUT_S_OF_MANY * US_PER_S},
                         [WAIT_FIRST_REQUEST] = {.length_us = FIRST_REQUEST_TIMEOUT_S * US_PER_S},
                         [WAIT_NEXT_REQUEST] = {.length_us = NEXT_REQUEST_TIMEOUT_S * US_PER_S}},
        };
        for (enum client_wait wait = 0; wait < WAIT_NONE; wait++)
            timeouts_init(&group->timeouts[wait], network->base, expire);
    }
}

void connections_deinit(struct connections *connections)
{
    connections_close_all(connections);
    for (enum port_kind kind = 0; connections->network && kind < PORT_KINDS; kind++) {
        g_ptr_array_unref(connections->groups[kind].listeners);
        for (enum client_wait wait = 0; wait < WAIT_NONE; wait++)
            timeouts_deinit(&connections->groups[kind].timeouts[wait]);
    }
}

bool connections_listen(struct connections *connections, enum port_kind kind,
                        struct front_end front_end, const struct port *port)
{
    struct connection_group *group = &connections->groups[kind];
    group->front_end = front_end;
    struct listener *listener = listener_create(connections->network, port, on_accepted, group);
    if (listener)
        g_ptr_array_add(group->listeners, listener);
    return listener != NULL;
}

static void flush_all(struct connections *connections, bool resumes)
{
    for (struct list *node = list_first(&connections->all); node && node != &connections->all;) {
        struct connection *connection = OWNER(node, struct connection, in_all);
        node = node->next;
        if (connection->channel && resumes)
            connection->front_end->sent(connection->channel, 0);
        if (connection->channel)
            flush(connection);
    }
}

void connections_resume(struct connections *connections)
{
    flush_all(connections, true);
}

void connections_stop(struct connections *connections)
{
    for (enum port_kind kind = 0; kind < PORT_KINDS; kind++)
        g_ptr_array_set_size(connections->groups[kind].listeners, 0);
    flush_all(connections, false);
}

void connections_close_all(struct connections *connections)
{
    for (struct list *node; (node = list_pop(&connections->all));)
        destroy(OWNER(node, struct connection, in_all));
}
