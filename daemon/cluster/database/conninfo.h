#pragma once

/* The PostgreSQL servers that --postgres names, and how to connect to their primary. */

#include "protocol/reply.h"

#include <glib.h>
#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGconn, PQfinish)

/* Refuses what libpq could not use, and never quotes it. */
bool conninfo_check(const char *conninfo, struct error *err);

/* How many servers it lists. */
unsigned conninfo_count_hosts(const char *conninfo);

/* Connect to the first server that takes writes, trying them from the one at `first_host` on. It
 * waits. Check the result with PQstatus. */
PGconn *conninfo_connect(const char *conninfo, unsigned first_host);

/* True, with the cause, if trying again would not help: a server is up and turns us away, as for a
 * wrong password. */
bool conninfo_is_rejected(const char *conninfo, struct error *err);
