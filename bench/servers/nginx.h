#pragma once

/* The endpoint of the webhook rows. It answers a signed POST to / with 204 at once, and one to
 * /slow after NGINX_SLOW_MS. /flaky gives 500 to a first attempt. A request with no signature gets
 * 400. Its `arguments` are more lines for its server block. */

#include "bench/harness/server.h"

enum { NGINX_SLOW_MS = 100 };

extern const struct contender nginx_server;

/* Start one for `sender`, which gets any error. `lines` may be NULL. NULL on failure. */
struct server *nginx_start(struct server *sender, const char *lines);

/* Whether it has had just so many requests. `sender` gets any error. */
bool nginx_has_had(struct server *nginx, struct server *sender, uint64_t posts);
