#pragma once

#include "client/lib/leases.h"
#include "client/lib/subscriptions.h"

struct delayq {
    struct exchange exchange;
    struct subscriptions subscriptions;
    struct leases leases;
    struct answers answers;
    bool has_leased; /* what is queued may name this connection's tags and subscriptions */
    int64_t reconnect_at_ms, reconnect_after_ms;
    struct error err;          /* why the last call queued nothing */
    struct buffer kept;        /* the JSON answers of the last blocking call */
    struct delayq_job **taken; /* by the last delayq_take_jobs */
};

/* Turn the failure of a non-blocking call into a reply, unless that is NULL. Returns `status`. */
enum delayq_status client_explain(const struct delayq *client, enum delayq_status status,
                                  struct delayq_reply *reply);
