#pragma once

/* An application's database with an outbox, and its relays. The schema belongs to the role `relay`,
 * and the role `shop` may call its functions; neither is a superuser. */

#include "tests/cluster/postgres.h"
#include "tests/daemon/scene.h"

#include <libpq-fe.h>

extern struct postgres database;

/* Starts the database and the scene's daemon, and installs the schema. */
void shop_open(void);
void shop_close(void);

const char *conninfo_of(const char *role);

void outbox_install(const char *conninfo, const char *reply);
/* For the scene's daemon. `variables` may be NULL. */
struct child outbox_start(const char *conninfo, const char *const *variables);
/* SIGTERM; it must exit cleanly. */
void outbox_stop(struct child *relay);

/* Until the outbox has nothing left to send. */
void await_relayed(void);

/* `count` kills of relays, daemon and database under load; then the jobs must be just those that
 * the committed transactions imply. The application, and one of the relays, go to this port. */
void run_kills(int count, int port);
