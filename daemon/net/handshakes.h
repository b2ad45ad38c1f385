#pragma once

/* A TLS handshake takes about a millisecond of processor time, which the loop cannot spare. They
 * run on a thread of their own. Every function and callback here is for the loop's thread. */

#include "daemon/net/stream.h"
#include "daemon/net/tls.h"

#include <event2/event.h>

enum {
    HANDSHAKES_MAX = 128, /* of one port; more wait in the kernel's backlog */
    HANDSHAKE_S_MAX = 10,
    /* While many are under way, so that peers that say nothing cannot keep the others out. */
    HANDSHAKE_S_MAX_OF_MANY = 2,
};

struct handshakes;

/* Takes the stream over. After a failure `error` says why, and the stream is closed already. */
typedef void handshake_done(void *context, struct stream stream, const char *error);

/* Borrows `tls`. NULL, with errno, on failure. */
struct handshakes *handshakes_create(struct event_base *base, const struct tls *tls);
void handshakes_destroy(struct handshakes *handshakes);

/* Takes over an accepted socket. `done` comes in a later turn. False, with the socket closed, if it
 * cannot start. */
bool handshake_start(struct handshakes *handshakes, int fd, handshake_done *done, void *context);

/* No more calls with this context: its streams are closed instead. */
void handshakes_forget(struct handshakes *handshakes, const void *context);
