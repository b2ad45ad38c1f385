#pragma once

#include "client/lib/lease.h"

enum { UNAVAILABLE_RETRY_MS = 100 };

/* Answers to jobs, each sent until a server has taken it. Repeating one is safe, as a receipt names
 * a single delivery. */
struct answers {
    struct exchange *exchange;
    struct lease_list delayed; /* until there is a connection, or a shard has an owner */
    size_t awaited;            /* those of them whose outcome somebody waits for */
    int64_t retry_at_ms;
    int timeout_ms; /* after this a handler hears of the failure, though the tries go on */
};

void answers_init(struct answers *answers, struct exchange *exchange);
/* After the exchange's. */
void answers_deinit(struct answers *answers);

/* Take over a lease that has a name and is in no list, and send the answer that has been set in it.
 * False, with no call of its handler, if there is no memory. */
bool answers_send(struct answers *answers, struct lease *lease);
/* The same for a job that was not started, whose outcome nobody waits for. If it has lost its tag,
 * it goes with the next retry. */
void answers_release(struct answers *answers, struct lease *unstarted);

/* Queue the delayed ones again. */
void answers_retry(struct answers *answers);
