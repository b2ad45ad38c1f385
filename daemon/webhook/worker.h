#pragma once

/* One thread that makes calls. Its functions are for the loop's thread. */

#include "daemon/webhook/mailbox.h"

struct worker;

/* Transfers that end are posted to `outbox`. NULL, with errno set, on failure. */
struct worker *worker_create(struct mailbox *outbox);

/* How many idle connections it may keep; at least 1. Set it before the first transfer. */
void worker_limit_idle(struct worker *worker, size_t count_max);

/* Destroys the transfers that have not ended. */
void worker_destroy(struct worker *worker);

/* The thread gets the transfer at the next flush, and starts transfers in this order. */
void worker_add(struct worker *worker, struct transfer *transfer);
void worker_flush(struct worker *worker);
