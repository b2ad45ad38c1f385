#pragma once

/* A receipt names one delivery of one firing, to whoever shows it. */

#include "daemon/engine/state/lease.h"
#include "protocol/request.h"

struct receipt {
    struct digest job;
    uint64_t firing;   /* changes when the job is moved, replaced or revived, or fires again */
    uint64_t delivery; /* never used again */
};

/* Give a lease that has just begun its receipt. */
struct text receipt_issue(struct state *state, struct lease *lease, char room[RECEIPT_BYTES_MAX]);
/* Have the lease found by this number, as its receipt had it before a restart; and no longer. */
void receipt_attach(struct state *state, struct lease *lease, uint64_t delivery);
void receipt_detach(struct state *state, struct lease *lease);

static inline uint64_t delivery_of(const struct lease *lease)
{
    return lease->delivery.high;
}

/* False unless it was issued with this journal's key. */
bool receipt_read(const struct state *state, struct text word, struct receipt *receipt);
/* NULL once the lease is over. */
struct lease *receipt_find_lease(const struct state *state, const struct receipt *receipt);
/* 0 once the firing has ended. One that is dead has not. */
job_handle receipt_find_job(const struct state *state, const struct receipt *receipt);
