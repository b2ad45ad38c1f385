#pragma once

#include "bench/harness/server.h"

/* A primary with a synchronous standby, started when it is first needed. Zero it. */
struct postgres_pair {
    GPid pid;
    char *url;
};

/* Make it empty. A failure is the failure of `user`. */
bool postgres_pair_reset(struct postgres_pair *pair, struct server *user);
bool postgres_pair_run(const struct postgres_pair *pair, struct server *user, const char *sql);
void postgres_pair_stop(struct postgres_pair *pair);
