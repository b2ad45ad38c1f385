#pragma once

#include "client/lib/leases.h"

/* What a client wants to be subscribed to, kept from one connection to the next. */
struct subscriptions {
    struct exchange *exchange;
    struct subscription *first;
    int64_t retry_at_ms; /* if the server has put off a SUB; otherwise 0 */
    size_t wanted;       /* those that have not been ended */
};

void subscriptions_deinit(struct subscriptions *subscriptions);

/* It replaces one with the same pattern. False if there is no memory. */
bool subscriptions_add(struct subscriptions *subscriptions,
                       const struct delayq_subscription *settings);

/* End one, or all if `pattern` is NULL. */
void subscriptions_end(struct subscriptions *subscriptions, const char *pattern);

bool subscriptions_cover(const struct subscriptions *subscriptions, const char *queue);

/* A server counts no detached lease against a prefetch. So ask for that many fewer, or after an
 * upgrade a busy worker would keep jobs from idle ones. */
void subscriptions_resize(struct subscriptions *subscriptions, struct leases *leases);

/* Queue a SUB for each that this connection lacks, and free those that are over. It must not be
 * called from a handler. */
void subscriptions_sync(struct subscriptions *subscriptions);

/* The connection has broken. Before any handler runs, forget what it had; afterwards, tell. */
void subscriptions_forget(struct subscriptions *subscriptions);
void subscriptions_tell(struct subscriptions *subscriptions, const struct delayq_reply *failure);
