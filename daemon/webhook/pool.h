#pragma once

/* The threads that make webhook calls. Every function here is for the loop's thread. */

#include "daemon/engine/courier.h"
#include "daemon/webhook/settings.h"

struct webhook_pool;
struct webhook_crew;

/* Reads or makes the secrets, and checks every endpoint.
 * NULL, with the cause in `refusal`, on failure. */
struct webhook_pool *webhook_pool_create(const struct webhook_settings *settings,
                                         const char *data_folder, struct refusal *refusal);

/* Cuts off the transfers that are left, with no outcome for them. */
void webhook_pool_destroy(struct webhook_pool *pool);

/* For a reload: make ready for calls under new settings, changing nothing yet. This one may be
 * called from another thread, one at a time. Its result is to be switched to, or dismissed. */
struct webhook_crew *webhook_pool_prepare(struct webhook_pool *pool,
                                          const struct webhook_settings *settings,
                                          const char *data_folder, struct refusal *refusal);
/* Transfers under way end as they began. */
void webhook_pool_switch(struct webhook_pool *pool, struct webhook_crew *crew);
void webhook_pool_dismiss(struct webhook_pool *pool, struct webhook_crew *crew);

struct courier webhook_pool_courier(struct webhook_pool *pool);

/* Hand the calls sent since the last time to the threads. Once for each turn of the loop. */
void webhook_pool_flush(struct webhook_pool *pool);

/* Readable while there are outcomes to collect. */
int webhook_pool_fd(const struct webhook_pool *pool);

typedef void webhook_finished(void *context, void *ticket, const struct webhook_outcome *outcome);
void webhook_pool_collect(struct webhook_pool *pool, webhook_finished *finished, void *context);
