#pragma once

#include "tests/cluster/postgres.h"

/* PgBouncer before the primary, on a loopback port and with TLS only. `mode` is its pool_mode. */
struct child pgbouncer_start(const struct postgres *postgres, int port, const char *mode);
