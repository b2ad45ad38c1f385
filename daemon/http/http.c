#include "daemon/http/http.h"

#include "daemon/http/routes.h"
#include "daemon/log/log.h"

#include <errno.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <openssl/ssl.h>
#include <stdlib.h>

enum {
    HEADERS_BYTES_MAX = 16 * 1024,
    /* So that a payload which is a little too big gets the protocol's own error. */
    BODY_SLACK_BYTES = 64 * 1024,
    REST_US = 10 * 1000,
    ALL_METHODS = UINT16_MAX,
};

struct http {
    struct http_setup setup;
    struct peers peers;
    struct list doors;
};

/* One listening socket. */
struct door {
    struct list in_http;
    struct http *http;
    bool uses_tls;
    struct evhttp *server;
    struct evhttp_bound_socket *socket; /* NULL after a stop */
    struct event *resume;
};

/* evhttp keeps the argument of its listener's callbacks for itself. A daemon has one HTTP port. */
static struct http *the_port;

static size_t body_bytes_max(const struct http *http)
{
    return http->setup.payload_bytes_max + BODY_SLACK_BYTES;
}

/* New clients wait in the kernel's backlog meanwhile. */
static void rest(struct door *door)
{
    evconnlistener_disable(evhttp_bound_socket_get_listener(door->socket));
    event_add(door->resume, &(struct timeval){.tv_usec = REST_US});
}

static void resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct door *door = context;
    peers_make_room(&door->http->peers);
    if (peers_are_crowded(&door->http->peers))
        rest(door);
    else
        evconnlistener_enable(evhttp_bound_socket_get_listener(door->socket));
}

static void on_accept_error(struct evconnlistener *listener, void *server)
{
    (void)listener;
    log_write(LOG_LEVEL_WARNING, "cannot accept an HTTP connection: %s", strerror(errno));
    LIST_EACH (node, &the_port->doors) {
        struct door *door = OWNER(node, struct door, in_http);
        if (door->server == server)
            rest(door);
    }
}

static struct bufferevent *open_tls_stream(struct event_base *base, SSL_CTX *context)
{
    SSL *tls = SSL_new(context);
    if (!tls)
        return NULL;
    SSL_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return bufferevent_openssl_socket_new(base, -1, tls, BUFFEREVENT_SSL_ACCEPTING,
                                          BEV_OPT_CLOSE_ON_FREE);
}

/* On NULL evhttp makes a plain stream of its own, whose requests on_request refuses. */
static struct bufferevent *open_stream(struct event_base *base, void *context)
{
    struct door *door = context;
    struct http *http = door->http;
    struct bufferevent *stream = door->uses_tls
                                     ? open_tls_stream(base, http->setup.settings.tls)
                                     : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (stream && !peers_add(&http->peers, stream)) {
        bufferevent_free(stream);
        return NULL;
    }
    if (peers_are_crowded(&http->peers))
        rest(door);
    return stream;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http *http = context;
    struct peer *peer = peers_take_request(&http->peers, request);
    if (peer)
        routes_serve(&http->setup, peer);
    else
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
}

struct http *http_create(const struct http_setup *setup)
{
    struct http *http = calloc(1, sizeof *http);
    if (!http)
        return NULL;
    http->setup = *setup;
    http->peers.base = setup->base;
    /* Twice, for the framing of a body that comes in chunks. */
    http->peers.request_bytes_max = HEADERS_BYTES_MAX + 2 * body_bytes_max(http);
    return the_port = http;
}

void http_destroy(struct http *http)
{
    http_close_connections(http);
    for (struct list *node; (node = list_pop(&http->doors));) {
        struct door *door = OWNER(node, struct door, in_http);
        if (door->server)
            evhttp_free(door->server);
        if (door->resume)
            event_free(door->resume);
        free(door);
    }
    the_port = NULL;
    free(http);
}

bool http_listen(struct http *http, int fd, bool uses_tls)
{
    struct event_base *base = http->setup.base;
    struct door *door = calloc(1, sizeof *door);
    if (!door)
        return false;
    *door = (struct door){.http = http, .uses_tls = uses_tls};
    list_append(&http->doors, &door->in_http);
    door->server = evhttp_new(base);
    door->resume = evtimer_new(base, resume, door);
    if (!door->server || !door->resume)
        return false;
    evhttp_set_max_headers_size(door->server, HEADERS_BYTES_MAX);
    evhttp_set_max_body_size(door->server, (ev_ssize_t)body_bytes_max(http));
    evhttp_set_allowed_methods(door->server, ALL_METHODS);
    evhttp_set_bevcb(door->server, open_stream, door);
    evhttp_set_gencb(door->server, on_request, http);

    struct evconnlistener *listener =
        evconnlistener_new(base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    if (!listener)
        return false;
    evconnlistener_set_error_cb(listener, on_accept_error);
    door->socket = evhttp_bind_listener(door->server, listener);
    if (!door->socket)
        evconnlistener_free(listener);
    return door->socket != NULL;
}

void http_refresh(struct http *http, struct http_settings settings)
{
    http->setup.settings = settings;
}

void http_stop(struct http *http)
{
    LIST_EACH (node, &http->doors) {
        struct door *door = OWNER(node, struct door, in_http);
        if (!door->socket)
            continue;
        event_del(door->resume);
        evhttp_del_accept_socket(door->server, door->socket);
        door->socket = NULL;
    }
    peers_stop(&http->peers);
}

size_t http_connection_count(const struct http *http)
{
    return http->peers.count;
}

void http_close_connections(struct http *http)
{
    peers_close_all(&http->peers);
}
