#pragma once

/* What speaks a port's protocol. A connection carries bytes between its socket and a channel of the
 * port's front end. The calls that `struct service` has too mean the same here. */

#include "daemon/service/service.h"

/* What a client owes. Each has a time limit. */
enum client_wait { WAIT_TOKEN, WAIT_FIRST_REQUEST, WAIT_NEXT_REQUEST, WAIT_NONE };

struct front_end {
    void *context;
    struct channel *(*open)(void *context, struct carrier *carrier, struct gate gate);
    void (*close)(struct channel *channel);
    enum session_phase (*phase)(const struct channel *channel);
    bool (*is_admitted)(const struct channel *channel);
    /* It may attend the carrier, and so close the channel. */
    void (*receive)(struct channel *channel, struct text bytes, bool ended);
    struct text (*output)(const struct channel *channel);
    void (*sent)(struct channel *channel, size_t size);

    /* Fill an empty buffer with the error for a connection that gets no channel. */
    void (*write_error)(struct buffer *out, const struct refusal *refusal);
    /* Of an admitted client. NULL if clients may stay silent for ever. Otherwise they hold nothing
     * between requests, and expect an idle connection to be closed with no word. */
    enum client_wait (*awaits)(const struct channel *channel);
};

/* The text protocol, which the service speaks itself. */
struct front_end front_end_for_text(struct service *service);
