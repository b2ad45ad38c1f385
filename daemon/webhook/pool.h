#pragma once

/* The threads that make webhook calls, for all engines of the process. Every function here is for
 * the loop's thread. */

#include "daemon/engine/api/transport.h"
#include "daemon/webhook/budget.h"

struct webhook_pool;
struct targets;

/* Reads or makes the secrets, and checks every endpoint.
 * NULL, with the cause in `err`, on failure. */
struct webhook_pool *webhook_pool_create(const struct webhook_settings *settings,
                                         struct webhook_budget budget, const char *data_folder,
                                         struct error *err);

/* Cuts off the calls that are left, with no outcome for them. */
void webhook_pool_destroy(struct webhook_pool *pool);

/* For a reload. They last until the next webhook_pool_reload, and any thread may read them. */
const struct targets *webhook_pool_targets(const struct webhook_pool *pool);
/* Takes the targets over. Calls under way end with the settings that they began with. */
void webhook_pool_reload(struct webhook_pool *pool, struct targets *targets, size_t thread_count);

struct webhook_transport webhook_pool_transport(struct webhook_pool *pool);
struct limiter *webhook_pool_limiter(const struct webhook_pool *pool);

/* Hand the calls sent since the last time to the threads. Once for each turn of the loop. */
void webhook_pool_flush(struct webhook_pool *pool);

/* Readable while there are outcomes to collect. */
int webhook_pool_fd(const struct webhook_pool *pool);

typedef void webhook_finished(void *ticket, const struct webhook_outcome *outcome);
void webhook_pool_collect(struct webhook_pool *pool, webhook_finished *finished);
