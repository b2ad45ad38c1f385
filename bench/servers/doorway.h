#pragma once

#include "bench/harness/server.h"

/* A delayqd with a second port, through which the work goes. */
struct doorway {
    struct contender contender; /* first, so that a server can find its doorway */
    const char *name, *option, *scheme;
    const struct load_dialect *dialect;
    bool is_tls;
    char port[sizeof "65535"];
};

const struct contender *doorway_contender(struct doorway *doorway);

/* That second port; of any other server, its only one. */
struct load_target doorway_target(const struct server *server);
