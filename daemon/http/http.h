#pragma once

/* The HTTP port: /command, /metrics, /healthz and the dashboard. */

#include "daemon/service/service.h"

#include <event2/event.h>
#include <openssl/types.h>

/* Descriptors to leave free for it. */
enum { HTTP_CONNECTIONS_MAX = 256 };

/* What a reload may change. It is borrowed until the next http_refresh. */
struct http_settings {
    /* Names by which it may be reached, besides localhost and any IP address. */
    char *const *hosts;
    size_t host_count;
    SSL_CTX *tls; /* NULL without a certificate */
};

struct http_setup {
    struct event_base *base;
    struct service *service;
    const struct keyring *keyring;
    size_t payload_bytes_max;
    struct http_settings settings;
};

struct http;

/* NULL when memory runs out. */
struct http *http_create(const struct http_setup *setup);
/* Before the service is destroyed. */
void http_destroy(struct http *http);

/* Serve a non-blocking socket that is listening. The caller closes it, after http_stop or
 * http_destroy. False when memory runs out. */
bool http_listen(struct http *http, int fd, bool uses_tls);

/* Tokens need no refresh: each request shows its own. */
void http_refresh(struct http *http, struct http_settings settings);

/* Accept no more, and close each connection once it has the answer that it is owed. Call it before
 * the service's stop. */
void http_stop(struct http *http);
/* A stop is over when this is 0. */
size_t http_connection_count(const struct http *http);
void http_close_connections(struct http *http);
