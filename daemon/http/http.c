#include "daemon/http/http.h"

#include "daemon/http/routes.h"
#include "daemon/net/listener.h"

#include <errno.h>
#include <stdlib.h>

enum {
    HEADERS_BYTES_MAX = 16 * 1024,
    /* So that a payload which is a little too big gets the protocol's own error. */
    BODY_SLACK_BYTES = 64 * 1024,
    ALL_METHODS = UINT16_MAX,
};

struct http {
    struct http_setup setup;
    struct evhttp *server;
    struct peers peers;
    size_t listener_count;
    struct listener *listeners[];
};

static void on_arrival(void *context, struct stream stream)
{
    struct http *http = context;
    peers_add(&http->peers, stream);
    for (size_t at = 0; peers_are_crowded(&http->peers) && at < http->listener_count; at++)
        listener_rest(http->listeners[at]);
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

static bool open_server(struct http *http)
{
    struct event_base *base = http->setup.network->base;
    size_t body_bytes_max = http->setup.payload_bytes_max + BODY_SLACK_BYTES;
    http->server = evhttp_new(base);
    if (!http->server)
        return false;
    evhttp_set_max_headers_size(http->server, HEADERS_BYTES_MAX);
    evhttp_set_max_body_size(http->server, (ev_ssize_t)body_bytes_max);
    evhttp_set_allowed_methods(http->server, ALL_METHODS);
    evhttp_set_gencb(http->server, on_request, http);
    /* Twice, for the framing of a body that comes in chunks. */
    return peers_init(&http->peers, base, http->server, HEADERS_BYTES_MAX + 2 * body_bytes_max);
}

struct http *http_create(const struct http_setup *setup, const struct port *ports, size_t count)
{
    struct http *http = calloc(1, sizeof *http + count * sizeof(struct listener *));
    if (!http)
        return NULL;
    http->setup = *setup;
    bool is_open = open_server(http);
    for (size_t at = 0; is_open && at < count; at++) {
        http->listeners[at] = listener_create(setup->network, &ports[at], on_arrival, http);
        is_open = http->listeners[at] != NULL;
        http->listener_count += is_open;
    }
    if (is_open)
        return http;
    int error = errno;
    http_destroy(http);
    errno = error;
    return NULL;
}

void http_destroy(struct http *http)
{
    http_stop(http);
    http_close_connections(http);
    if (http->server)
        evhttp_free(http->server);
    free(http);
}

void http_set_hosts(struct http *http, struct string_list hosts)
{
    http->setup.hosts = hosts;
}

void http_stop(struct http *http)
{
    while (http->listener_count)
        listener_destroy(http->listeners[--http->listener_count]);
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
