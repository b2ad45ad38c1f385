#pragma once

/* The endpoint of the webhook rows. It answers a signed POST to / with 204 at once, and one to
 * /slow after NGINX_SLOW_MS. A request with no signature gets 400. */

#include "bench/harness/server.h"

enum { NGINX_SLOW_MS = 100 };

extern const struct contender nginx_server;

/* How many requests it has had, this one included. */
bool nginx_requests(struct server *nginx, uint64_t *count);
