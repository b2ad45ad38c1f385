#pragma once

#include "daemon/access/gate.h"
#include "daemon/net/handshakes.h"

/* What all who serve or make connections share. It outlives them, and a reload shows through it. */
struct network {
    struct event_base *base;
    const struct keyring *keyring;
    const struct tls *tls;
    struct handshakes *handshakes;
};

/* The patience with connections that have shown no token. */
enum { STRANGERS_MAX = 256, STRANGER_S_MAX = 10, CROWDED_STRANGER_S_MAX = 1 };
