#pragma once

/* One connection between a router and an owner. It is TLS 1.3, in which each side proves that it
 * has the key from the database; or, from a node to itself, a pair of buffers. */

#include "daemon/cluster/links/frame.h"
#include "daemon/core/list.h"
#include "daemon/net/port.h"
#include "daemon/net/stream.h"
#include "protocol/buffer.h"

#include <event2/event.h>
#include <glib.h>

struct link;

/* Who is at this side of it: the router, or the host. */
struct link_user {
    void *context;
    /* `end` is what was attached for the frame's stream, or NULL. */
    void (*receive)(void *context, struct link *link, void *end, const struct frame *frame);
    /* The link has broken. The end has been detached. */
    void (*lose)(void *end);
};

struct link {
    struct list in_links;
    const struct link_user *user;
    enum { LINK_SHAKING_HANDS, LINK_OPEN, LINK_BROKEN } state;
    char address[PORT_NAME_BYTES_MAX]; /* that we dialled; else empty */
    struct link *other_side;           /* the other side, where both are in this node */
    struct stream stream;
    struct event *readable, *writable;
    struct buffer input, output;
    GHashTable *ends;
    bool has_heard, has_spoken;
    bool lacks_key; /* what we dialled does not have the key */
    int64_t heard_us, spoke_us;
};

/* One side of a pair. */
struct link *link_create(const struct link_user *user);
/* Takes the stream over, whose handshake has not begun. */
struct link *link_create_on(const struct link_user *user, struct event_base *base,
                            struct stream stream);
/* Close it, and tell each end that is attached. */
void link_break(struct link *link);
void link_destroy(struct link *link);

void link_attach(struct link *link, uint64_t stream_id, void *end);
void link_detach(struct link *link, uint64_t stream_id);

/* A long body goes as several frames. */
void link_send(struct link *link, struct frame frame);
/* Hand the frames that have come to the user. */
void link_deliver(struct link *link);
void link_flush(struct link *link);
