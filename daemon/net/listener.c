#include "daemon/net/listener.h"

#include "daemon/log/log.h"

#include <errno.h>
#include <event2/event_struct.h>
#include <glib.h>
#include <stdlib.h>

enum {
    /* Where busy connections make the loop's turns long, new ones get a like share of each turn.
     * With a fixed number, a crowd of a thousand would wait for over a hundred such turns. */
    ACCEPTS_PER_TURN_MIN = 8,
    ACCEPTS_PER_TURN_MAX = 256,
    TURN_US_PER_ACCEPT = 20,
    PAUSE_US = 20 * 1000,
};

struct listener {
    const struct network *network;
    const struct port *port;
    listener_accepted *accepted;
    void *context;
    struct event readable, pause_ended;
    size_t handshake_count;
    int64_t left_some_at_us; /* 0 if the last turn took all that it could */
};

void listener_pause(struct listener *listener)
{
    event_del(&listener->readable);
    event_add(&listener->pause_ended, &(struct timeval){.tv_usec = PAUSE_US});
}

static void resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    event_add(&((struct listener *)context)->readable, NULL);
}

static void on_handshake(void *context, struct stream stream, const char *error)
{
    struct listener *listener = context;
    listener->handshake_count--;
    if (error)
        log_write(LOG_LEVEL_INFO, "a TLS handshake on %s failed: %s", listener->port->name, error);
    else
        listener->accepted(listener->context, stream);
}

/* False when there is no more to take for now. */
static bool take_one(struct listener *listener)
{
    if (listener->handshake_count == HANDSHAKES_MAX) {
        listener_pause(listener);
        return false;
    }
    int fd = accept4(listener->port->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        /* Out of descriptors, the socket stays readable, and trying again at once would spin. */
        if (errno != EAGAIN && errno != ECONNABORTED) {
            log_write(LOG_LEVEL_WARNING, "cannot accept a connection: %s", strerror(errno));
            listener_pause(listener);
        }
        return false;
    }
    socket_tune(fd);
    if (!listener->port->is_tls)
        listener->accepted(listener->context, (struct stream){.fd = fd});
    else if (handshake_start(listener->network->handshakes, fd, on_handshake, listener))
        listener->handshake_count++;
    return event_pending(&listener->readable, EV_READ, NULL);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct listener *listener = context;
    int64_t turn_us =
        listener->left_some_at_us ? g_get_monotonic_time() - listener->left_some_at_us : 0;
    int64_t left = CLAMP(turn_us / TURN_US_PER_ACCEPT, ACCEPTS_PER_TURN_MIN, ACCEPTS_PER_TURN_MAX);
    while (left && take_one(listener))
        left--;
    listener->left_some_at_us = left ? 0 : g_get_monotonic_time();
}

struct listener *listener_create(const struct network *network, const struct port *port,
                                 listener_accepted *accepted, void *context)
{
    struct listener *listener = malloc(sizeof *listener);
    if (!listener)
        return NULL;
    *listener = (struct listener){
        .network = network, .port = port, .accepted = accepted, .context = context};
    event_assign(&listener->readable, network->base, port->fd, EV_READ | EV_PERSIST, on_readable,
                 listener);
    evtimer_assign(&listener->pause_ended, network->base, resume, listener);
    event_add(&listener->readable, NULL);
    return listener;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    handshakes_forget(listener->network->handshakes, listener);
    event_del(&listener->readable);
    event_del(&listener->pause_ended);
    free(listener);
}
