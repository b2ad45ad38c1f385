#pragma once

/* One version of the settings, with the threads that make its calls. A reload makes a new crew,
 * and the old one finishes what it has. Connections end with their crew, so none that is reused
 * was dialled under other rules. */

#include "daemon/core/list.h"
#include "daemon/webhook/worker.h"

struct webhook_crew {
    struct list in_pool;
    size_t transfer_count; /* sent, and not yet collected */
    struct targets targets;
    size_t worker_count;
    struct worker *workers[];
};

/* Both from any thread. Transfers that end are posted to `outbox`. */
struct webhook_crew *crew_create(const struct webhook_settings *settings, const char *data_folder,
                                 struct mailbox *outbox, struct refusal *refusal);
void crew_destroy(struct webhook_crew *crew);

/* The transfer has one of the crew's targets, and starts after the next flush. */
void crew_add(struct webhook_crew *crew, struct transfer *transfer);
void crew_flush(struct webhook_crew *crew);
