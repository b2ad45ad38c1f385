#include "daemon/net/handshakes.h"

#include "daemon/core/list.h"

#include <errno.h>
#include <event2/event_struct.h>
#include <glib.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NICENESS = 10, HANDOVERS_PER_TURN_MAX = 16 };

struct handshake {
    struct handshakes *handshakes;
    struct stream stream;
    const char *error;
    /* The loop's. */
    struct list in_started;
    handshake_done *done; /* NULL once forgotten */
    void *context;
    /* The thread's. */
    struct list in_running;
    struct event ready, deadline;
    int age_s;
};

/* Carries handshakes to the thread whose loop has the event `has_mail`. */
struct channel {
    GAsyncQueue *queue;
    int fd;
    struct event *has_mail;
};

struct handshakes {
    const struct tls *tls;
    struct channel to_thread, to_loop;
    pthread_t thread;
    bool has_thread;
    struct list started; /* the loop's */
    /* The thread's. */
    struct event_base *base;
    struct list running;
    size_t running_count;
};

static bool channel_init(struct channel *channel, struct event_base *base,
                         event_callback_fn callback, void *context)
{
    channel->queue = g_async_queue_new();
    channel->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    channel->has_mail = event_new(base, channel->fd, EV_READ | EV_PERSIST, callback, context);
    return channel->fd >= 0 && channel->has_mail && event_add(channel->has_mail, NULL) == 0;
}

static void channel_deinit(struct channel *channel)
{
    if (!channel->queue)
        return;
    if (channel->has_mail)
        event_free(channel->has_mail);
    if (channel->fd >= 0)
        close(channel->fd);
    g_async_queue_unref(channel->queue);
}

static void channel_put(struct channel *channel, void *item)
{
    g_async_queue_push(channel->queue, item);
    eventfd_write(channel->fd, 1);
}

static void *channel_take(struct channel *channel)
{
    eventfd_t one;
    return eventfd_read(channel->fd, &one) == 0 ? g_async_queue_pop(channel->queue) : NULL;
}

static void finish(struct handshake *handshake, const char *error)
{
    struct handshakes *handshakes = handshake->handshakes;
    event_del(&handshake->ready);
    event_del(&handshake->deadline);
    list_remove(&handshake->in_running);
    handshakes->running_count--;
    handshake->error = error;
    if (error)
        stream_close(&handshake->stream);
    channel_put(&handshakes->to_loop, handshake);
}

static const char *last_error(void)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());
    return reason ? reason : "the peer closed the connection";
}

/* Someone who forgot TLS would otherwise see only a reset connection. */
static bool answer_plain_text(SSL *ssl, int fd)
{
    static const char hint[] = "ERR syntax this port speaks TLS; connect with tls://HOST:PORT\r\n";
    char first = 0;
    if (BIO_number_read(SSL_get_rbio(ssl)) || recv(fd, &first, 1, MSG_PEEK) != 1 ||
        !g_ascii_isalpha(first))
        return false;
    send(fd, hint, strlen(hint), 0);
    recv(fd, NULL, INT32_MAX, MSG_TRUNC);
    return true;
}

static void advance(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct handshake *handshake = context;
    SSL *ssl = handshake->stream.ssl;
    if (answer_plain_text(ssl, fd)) {
        finish(handshake, "the client does not speak TLS");
        return;
    }
    ERR_clear_error();
    int error = SSL_get_error(ssl, SSL_accept(ssl));
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
        finish(handshake, error == SSL_ERROR_NONE ? NULL : last_error());
        return;
    }
    event_assign(&handshake->ready, handshake->handshakes->base, fd,
                 error == SSL_ERROR_WANT_READ ? EV_READ : EV_WRITE, advance, handshake);
    event_add(&handshake->ready, NULL);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct handshake *handshake = context;
    handshake->age_s += HANDSHAKE_S_MAX_OF_MANY;
    if (handshake->age_s >= HANDSHAKE_S_MAX ||
        handshake->handshakes->running_count > HANDSHAKES_MAX / 2)
        finish(handshake, "it took too long");
}

static void on_request(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct handshakes *handshakes = context;
    void *request = channel_take(&handshakes->to_thread);
    if (request == handshakes)
        event_base_loopbreak(handshakes->base);
    if (!request || request == handshakes)
        return;
    struct handshake *handshake = request;
    list_append(&handshakes->running, &handshake->in_running);
    handshakes->running_count++;
    event_assign(&handshake->deadline, handshakes->base, -1, EV_PERSIST, on_deadline, handshake);
    evtimer_add(&handshake->deadline, &(struct timeval){.tv_sec = HANDSHAKE_S_MAX_OF_MANY});
    event_assign(&handshake->ready, handshakes->base, handshake->stream.fd, EV_READ, advance,
                 handshake);
    event_add(&handshake->ready, NULL);
}

static void *run(void *context)
{
    struct handshakes *handshakes = context;
    /* On Linux this is the thread's own priority. The loop goes first where they share a core. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
    pthread_setname_np(pthread_self(), "handshakes");
    event_base_dispatch(handshakes->base);
    for (struct list *node; (node = list_first(&handshakes->running));)
        finish(OWNER(node, struct handshake, in_running), "the daemon is stopping");
    return NULL;
}

static void hand_over(struct handshake *handshake)
{
    list_remove(&handshake->in_started);
    if (handshake->done)
        handshake->done(handshake->context, handshake->stream, handshake->error);
    else if (!handshake->error)
        stream_close(&handshake->stream);
    g_free(handshake);
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct handshakes *handshakes = context;
    struct handshake *handshake;
    for (int i = 0; i < HANDOVERS_PER_TURN_MAX && (handshake = channel_take(&handshakes->to_loop));
         i++)
        hand_over(handshake);
}

struct handshakes *handshakes_create(struct event_base *base, const struct tls *tls)
{
    struct handshakes *handshakes = g_new0(struct handshakes, 1);
    handshakes->tls = tls;
    handshakes->base = event_base_new();
    if (handshakes->base && channel_init(&handshakes->to_loop, base, on_finished, handshakes) &&
        channel_init(&handshakes->to_thread, handshakes->base, on_request, handshakes)) {
        errno = pthread_create(&handshakes->thread, NULL, run, handshakes);
        handshakes->has_thread = errno == 0;
    }
    if (handshakes->has_thread)
        return handshakes;
    int error = errno;
    handshakes_destroy(handshakes);
    errno = error;
    return NULL;
}

void handshakes_destroy(struct handshakes *handshakes)
{
    if (handshakes->has_thread) {
        channel_put(&handshakes->to_thread, handshakes);
        pthread_join(handshakes->thread, NULL);
        for (struct handshake *handshake; (handshake = channel_take(&handshakes->to_loop));) {
            handshake->done = NULL;
            hand_over(handshake);
        }
    }
    channel_deinit(&handshakes->to_thread);
    channel_deinit(&handshakes->to_loop);
    if (handshakes->base)
        event_base_free(handshakes->base);
    g_free(handshakes);
}

bool handshake_start(struct handshakes *handshakes, int fd, handshake_done *done, void *context)
{
    struct stream stream = {fd, SSL_new(handshakes->tls->server)};
    if (!stream.ssl || !SSL_set_fd(stream.ssl, fd)) {
        stream_close(&stream);
        return false;
    }
    struct handshake *handshake = g_new(struct handshake, 1);
    *handshake = (struct handshake){
        .handshakes = handshakes, .stream = stream, .done = done, .context = context};
    list_append(&handshakes->started, &handshake->in_started);
    channel_put(&handshakes->to_thread, handshake);
    return true;
}

void handshakes_forget(struct handshakes *handshakes, const void *context)
{
    LIST_EACH (node, &handshakes->started) {
        struct handshake *handshake = OWNER(node, struct handshake, in_started);
        if (handshake->context == context)
            handshake->done = NULL;
    }
}
