#pragma once

/* The HTTP port: /command, /metrics, /healthz and the dashboard. */

#include "daemon/net/network.h"
#include "daemon/net/port.h"
#include "daemon/options/options.h"
#include "daemon/service/service.h"

/* Descriptors to leave free for it. */
enum { HTTP_CONNECTIONS_MAX = 256 };

struct http_setup {
    const struct network *network;
    struct service *service;
    size_t payload_bytes_max;
    /* Names by which it may be reached, besides localhost and any IP address. Borrowed. */
    struct string_list hosts;
};

struct http;

/* Borrows the ports until http_stop. NULL, with errno, on failure. */
struct http *http_create(const struct http_setup *setup, const struct port *ports, size_t count);
/* Before the service is destroyed. */
void http_destroy(struct http *http);

/* Tokens need no refresh: each request shows its own. */
void http_set_hosts(struct http *http, struct string_list hosts);

/* Accept no more, and close each connection once it has the answer that it is owed. Call it before
 * the service's stop. */
void http_stop(struct http *http);
/* A stop is over when this is 0. */
size_t http_connection_count(const struct http *http);
void http_close_connections(struct http *http);
