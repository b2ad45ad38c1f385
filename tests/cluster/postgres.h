#pragma once

#include "tests/support/child.h"

/* A real PostgreSQL on loopback, which ends with the test. Zero it, set `has_standby`, and start.
 */
struct postgres {
    bool has_standby;     /* a synchronous one */
    const char *conninfo; /* set by the start; it names both servers */
    struct postgres_server {
        const char *folder;
        int port;
        struct child child;
    } servers[2];
    int primary; /* which of them */
};

void postgres_start(struct postgres *postgres);
void postgres_stop(struct postgres *postgres);

/* End the primary at once, with no checkpoint and no answer to what is under way. */
void postgres_crash(struct postgres *postgres);
/* After a crash: start the same primary again, */
void postgres_recover(struct postgres *postgres);
/* or promote the standby, and make the old primary anew as its standby. */
void postgres_promote(struct postgres *postgres);

/* Promote the standby while the old primary runs on. The new one has no standby. */
void postgres_promote_alone(struct postgres *postgres);

/* Run SQL on the primary. Returns the first value of its last result, or "". */
const char *postgres_ask(const struct postgres *postgres, const char *sql);
/* The same, on any database. */
const char *sql_ask(const char *conninfo, const char *sql);
/* Ask until the value is true. */
void postgres_await(const struct postgres *postgres, const char *sql);

/* Its connection string, with settings such as "user=guest" that override its own. */
const char *postgres_conninfo_with(const struct postgres *postgres, const char *settings);

/* A loopback port that was free just now, and that the kernel will not hand out by itself. */
int free_port(void);
