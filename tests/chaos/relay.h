#pragma once

#include "tests/chaos/acceptor.h"

/* What is held is passed on once the relay flows again, even if its sender has given up. */
enum relay_state { RELAY_FLOWS, RELAY_HOLDS_ALL, RELAY_HOLDS_ANSWERS, RELAY_HANGS_UP };

/* A way to a loopback port that a test can cut. */
struct relay {
    struct acceptor acceptor;
    int target_port;
    _Atomic enum relay_state state;
};

/* Returns the port to dial. End it with acceptor_stop. */
int relay_start(struct relay *relay, int target_port);
