#include "daemon/http/peers.h"

#include "daemon/http/http.h"
#include "daemon/machine/machine.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event_struct.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>

enum {
    /* From one answer until the whole of the next request. A scrape a minute keeps its socket. */
    TRUSTED_S_MAX = 75,
    CROWD = HTTP_CONNECTIONS_MAX * 3 / 4,
    CROWDED_PATIENCE_US = 500 * 1000,
    /* Of requests on their way in and answers on their way out. */
    HELD_BYTES_MAX = 32 * 1024 * 1024,
};

struct peer {
    struct list in_all;
    struct peers *peers;
    struct stream stream;                 /* until evhttp has it */
    struct bufferevent *events;           /* NULL until it is accepted */
    struct evhttp_connection *connection; /* NULL until it is adopted */
    struct evhttp_request *request;       /* while WORKING */
    struct errand *errand;
    enum { PEER_READING, PEER_WORKING, PEER_WRITING } state;
    bool is_trusted;
    size_t held_bytes;
    int64_t quiet_since_us;
    struct event timer;
};

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context);

static void set_held(struct peer *peer, size_t bytes)
{
    peer->peers->held_bytes += bytes - peer->held_bytes;
    peer->held_bytes = bytes;
}

static void destroy(struct peer *peer)
{
    if (peer->errand)
        peer->errand->abandon(peer->errand);
    /* evhttp leaves us an unanswered request when it has noticed the failure itself. */
    if (peer->request && !evhttp_request_get_connection(peer->request))
        evhttp_request_free(peer->request);
    if (peer->events) {
        evbuffer_remove_cb(bufferevent_get_input(peer->events), on_input, peer);
        bufferevent_decref(peer->events);
    }
    if (peer->stream.fd >= 0)
        stream_close(&peer->stream);
    event_del(&peer->timer);
    set_held(peer, 0);
    list_remove(&peer->in_all);
    peer->peers->count--;
    free(peer);
}

static void on_close(struct evhttp_connection *connection, void *context)
{
    (void)connection;
    struct peer *peer = context;
    SSL *ssl = bufferevent_openssl_get_ssl(peer->events);
    if (ssl) {
        SSL_shutdown(ssl);
        ERR_clear_error();
    }
    destroy(peer);
}

static void close_now(struct peer *peer)
{
    if (peer->connection)
        evhttp_connection_free(peer->connection);
    else
        destroy(peer);
}

/* For use inside evhttp's callbacks, which go on using the connection. */
static void close_soon(struct peer *peer)
{
    set_held(peer, 0);
    event_active(&peer->timer, EV_TIMEOUT, 0);
}

static void start_waiting(struct peer *peer)
{
    peer->quiet_since_us = machine_read_clocks().uptime_us;
    list_append(&peer->peers->all, &peer->in_all);
    event_add(&peer->timer,
              &(struct timeval){.tv_sec = peer->is_trusted ? TRUSTED_S_MAX : STRANGER_S_MAX});
}

/* Over the bound, the greediest goes: small requests get through whatever others hold. */
static void hold(struct peer *peer, size_t bytes)
{
    set_held(peer, bytes);
    if (peer->peers->held_bytes <= HELD_BYTES_MAX)
        return;
    struct peer *greediest = peer;
    LIST_EACH (node, &peer->peers->all) {
        struct peer *other = OWNER(node, struct peer, in_all);
        if (other->held_bytes > greediest->held_bytes)
            greediest = other;
    }
    close_soon(greediest);
}

/* evhttp would read on without end while it answers. It starts again for the next request. */
static void hold_back_pipeline(struct peer *peer)
{
    if (evbuffer_get_length(bufferevent_get_input(peer->events)))
        bufferevent_disable(peer->events, EV_READ);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    (void)input;
    struct peer *peer = context;
    if (!change->n_added)
        return;
    if (peer->state != PEER_READING)
        hold_back_pipeline(peer);
    else if (peer->held_bytes + change->n_added > peer->peers->request_bytes_max)
        close_soon(peer);
    else
        hold(peer, peer->held_bytes + change->n_added);
}

/* libevent 2.1 tells nobody of a new connection, but makes it the argument of its stream's
 * callbacks. This runs in the pass that accepted it, so before its first byte is read. */
static void adopt(struct peer *peer)
{
    void *connection = NULL;
    bufferevent_getcb(peer->events, NULL, NULL, NULL, &connection);
    if (!connection || peer->stream.fd < 0 || peer->peers->is_stopping ||
        !hatch_swap(peer->events, peer->stream.fd) ||
        !evbuffer_add_cb(bufferevent_get_input(peer->events), on_input, peer)) {
        if (connection)
            evhttp_connection_free(connection);
        destroy(peer);
        return;
    }
    stream_close(&peer->stream);
    peer->connection = connection;
    evhttp_connection_set_closecb(connection, on_close, peer);
    start_waiting(peer);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct peer *peer = context;
    if (peer->connection)
        close_now(peer);
    else
        adopt(peer);
}

static struct peer *create(struct peers *peers, struct stream stream)
{
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        return NULL;
    peer->peers = peers;
    peer->stream = stream;
    evtimer_assign(&peer->timer, peers->base, on_timer, peer);
    list_append(&peers->arriving, &peer->in_all);
    peers->count++;
    return peer;
}

/* A knock that was not ours gets a peer with no stream, which is closed unread. */
static struct bufferevent *on_accept(struct event_base *base, void *context)
{
    struct peers *peers = context;
    struct list *first = list_first(&peers->arriving);
    struct peer *peer =
        first ? OWNER(first, struct peer, in_all) : create(peers, (struct stream){.fd = -1});
    if (!peer)
        return NULL;
    SSL *ssl = peer->stream.ssl;
    peer->stream.ssl = NULL;
    peer->events = ssl ? bufferevent_openssl_socket_new(base, -1, ssl, BUFFEREVENT_SSL_OPEN,
                                                        BEV_OPT_CLOSE_ON_FREE)
                       : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (!peer->events) {
        destroy(peer);
        return NULL;
    }
    bufferevent_incref(peer->events);
    list_append(&peers->all, &peer->in_all);
    event_active(&peer->timer, EV_TIMEOUT, 0);
    return peer->events;
}

bool peers_init(struct peers *peers, struct event_base *base, struct evhttp *server,
                size_t request_bytes_max)
{
    *peers = (struct peers){.base = base, .request_bytes_max = request_bytes_max};
    evhttp_set_bevcb(server, on_accept, peers);
    return hatch_open(&peers->hatch, server);
}

bool peers_are_crowded(const struct peers *peers)
{
    return peers->count >= CROWD;
}

/* All quiet strangers go, and of the others only enough. */
static void make_room(struct peers *peers)
{
    int64_t long_ago = machine_read_clocks().uptime_us - CROWDED_PATIENCE_US;
    for (struct list *node = list_first(&peers->all); node && node != &peers->all;) {
        struct peer *peer = OWNER(node, struct peer, in_all);
        node = node->next;
        bool is_idle = peer->state == PEER_READING && peer->connection;
        if (is_idle && peer->quiet_since_us < long_ago &&
            (!peer->is_trusted || peers_are_crowded(peers)))
            close_now(peer);
    }
}

void peers_add(struct peers *peers, struct stream stream)
{
    if (peers_are_crowded(peers))
        make_room(peers);
    if (peers->count >= HTTP_CONNECTIONS_MAX || !hatch_knock(&peers->hatch) ||
        !create(peers, stream))
        stream_close(&stream);
}

void peers_stop(struct peers *peers)
{
    peers->is_stopping = true;
    LIST_EACH (node, &peers->all) {
        struct peer *peer = OWNER(node, struct peer, in_all);
        if (peer->state == PEER_READING)
            close_soon(peer);
    }
}

void peers_close_all(struct peers *peers)
{
    list_splice(&peers->all, &peers->arriving);
    for (struct list *node; (node = list_pop(&peers->all));)
        close_now(OWNER(node, struct peer, in_all));
}

struct peer *peers_take_request(struct peers *peers, struct evhttp_request *request)
{
    /* From the back, where the busy ones are. */
    for (struct list *node = peers->all.previous; node && node != &peers->all;
         node = node->previous) {
        struct peer *peer = OWNER(node, struct peer, in_all);
        if (peer->connection != evhttp_request_get_connection(request))
            continue;
        peer->state = PEER_WORKING;
        peer->request = request;
        set_held(peer, 0);
        event_del(&peer->timer);
        return peer;
    }
    return NULL;
}

struct evhttp_request *peer_request(const struct peer *peer)
{
    return peer->request;
}

void peer_trust(struct peer *peer)
{
    peer->is_trusted = true;
}

void peer_set_errand(struct peer *peer, struct errand *errand)
{
    peer->errand = errand;
}

static void on_answer_sent(struct evhttp_request *request, void *context)
{
    (void)request;
    struct peer *peer = context;
    peer->state = PEER_READING;
    set_held(peer, evbuffer_get_length(bufferevent_get_input(peer->events)));
    if (peer->peers->is_stopping)
        close_soon(peer);
}

void peer_answer(struct peer *peer, int status)
{
    struct evhttp_request *request = peer->request;
    peer->request = NULL;
    peer->errand = NULL;
    peer->state = PEER_WRITING;
    if (peer->peers->is_stopping || peers_are_crowded(peer->peers))
        evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
    start_waiting(peer);
    hold(peer, evbuffer_get_length(evhttp_request_get_output_buffer(request)));
    evhttp_request_set_on_complete_cb(request, on_answer_sent, peer);
    evhttp_send_reply(request, status, NULL, NULL);
    hold_back_pipeline(peer);
}

void peer_hang_up(struct peer *peer)
{
    peer->errand = NULL;
    close_soon(peer);
}
