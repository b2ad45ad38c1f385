#pragma once

#include "client/delayq.h"
#include "protocol/reply.h"

#include <signal.h>

/* Move committed changes to the daemon until `*stops` is set. Whatever is away is waited for. False
 * if the database turns it away at the start, or has no outbox that it can use. */
bool relay_run(const char *conninfo, struct delayq *daemon, const volatile sig_atomic_t *stops,
               struct error *err);
