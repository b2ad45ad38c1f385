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
