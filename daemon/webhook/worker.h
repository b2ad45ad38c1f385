#pragma once

/* One thread that makes calls. Its functions are for the loop's thread. */

#include "daemon/webhook/mailbox.h"

struct worker;

/* Transfers that end are posted to `outbox`. The worker keeps about `wire_connections_max`
 * connections open for URLs from the wire. NULL, with errno set, on failure. */
struct worker *worker_create(const struct targets *targets, long wire_connections_max,
                             struct mailbox *outbox);

/* Destroys the transfers that have not ended. */
void worker_destroy(struct worker *worker);

/* The thread gets the transfer at the next flush, and starts transfers in this order. */
void worker_add(struct worker *worker, struct transfer *transfer);
void worker_flush(struct worker *worker);
