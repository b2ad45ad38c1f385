#pragma once

/* What speaks a port's protocol. A connection carries bytes between its socket and a channel of the
 * port's front end. The calls that a session has too mean the same here. */

#include "daemon/session/session.h"

/* What a client owes. Each has a time limit. */
enum client_wait { WAIT_TOKEN, WAIT_FIRST_REQUEST, WAIT_NEXT_REQUEST, WAIT_NONE };

struct front_end {
    void *context;
    void *(*open)(void *context, struct session_owner *owner, struct gate gate);
    void (*close)(void *channel);
    enum session_phase (*phase)(const void *channel);
    bool (*is_admitted)(const void *channel);
    /* It may notify the owner, and so close the channel. */
    void (*receive)(void *channel, struct text bytes, bool ended);
    struct text (*output)(const void *channel);
    void (*sent)(void *channel, size_t size);

    /* Fill an empty buffer with the error for a connection that gets no channel. */
    void (*write_error)(struct buffer *out, const struct error *err);
    /* Of an admitted client. NULL if clients may stay silent for ever. Otherwise they hold nothing
     * between requests, and expect an idle connection to be closed with no word. */
    enum client_wait (*awaits)(const void *channel);
};

/* The text protocol, where each channel is a session. */
struct front_end front_end_for_text(struct sessions *sessions);
