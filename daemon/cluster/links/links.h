#pragma once

/* All of a node's links: those that its router dials, and those that its host accepts. */

#include "daemon/cluster/database/schema.h"
#include "daemon/cluster/links/link.h"
#include "daemon/net/listener.h"

struct links {
    const struct network *network;
    struct link_user router, host;
    const uint8_t *key; /* LINK_KEY_BYTES */
    int64_t silence_us_max;

    /* The rest is set by links_init. */
    SSL_CTX *tls;
    struct listener *listener;
    struct list all;
    struct link *to_self;
};

/* Borrows the port. Deinit either way. */
bool links_init(struct links *links, const struct port *port, struct error *err);
void links_deinit(struct links *links);

/* NULL while it is being dialled, or cannot be reached. The address is in numbers. */
struct link *links_reach(struct links *links, const char *address);

void links_deliver(struct links *links);
/* Whether frames from this node to itself wait to be delivered. */
bool links_have_local_frames(const struct links *links);
/* Send what waits, and break the links that have fallen silent. Call it often in each lease. */
void links_flush(struct links *links, int64_t now_us);

/* Hang up where no stream is left and `is_wanted` says no. */
void links_prune(struct links *links, bool (*is_wanted)(void *context, const char *address),
                 void *context);
/* Whether another node is still connected to us. */
bool links_have_callers(const struct links *links);
