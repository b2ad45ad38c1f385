#pragma once

#include "client/lib/answers.h"

LIST_HEAD(lease_bucket, lease);

/* The jobs that a client holds, oldest first. The subscriptions' prefetch bounds them. */
struct leases {
    struct exchange *exchange;
    struct answers *answers;
    struct lease_list arrived, started;
    struct lease_bucket *by_firing; /* a hash table of both lists; NULL until the first job */
    bool detached_have_changed;
    int64_t renew_every_ms, renew_at_ms;
};

void leases_init(struct leases *leases, struct answers *answers);
void leases_deinit(struct leases *leases);

/* Renew often enough for leases of this length. */
void leases_expect(struct leases *leases, int64_t lease_ms);

/* Hold a delivery. If its firing is held already, that job takes over the new tag and receipt, so
 * that no firing runs twice at once; otherwise `*arrived` is set to the new job. False without
 * memory. */
bool leases_add(struct leases *leases, const struct job_frame *frame, struct lease **arrived);
struct lease *leases_start(struct leases *leases);
/* The caller owns it from then on. */
void leases_finish(struct leases *leases, struct lease *started);

/* Give back a job that has arrived and was not started. */
void leases_release(struct leases *leases, struct lease *arrived);

/* If it is time, TOUCH all. With none held, PING, so that a dead connection is noticed. */
void leases_renew(struct leases *leases, int64_t now_ms);

/* The connection has broken, and the next may still find the leases by their receipts. Call it
 * before any handler runs. */
void leases_disconnect(struct leases *leases);
