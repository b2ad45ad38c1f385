#pragma once

#include "client/lib/exchange.h"

#include <sys/queue.h>

/* A job, from its delivery until the server has its answer. Commands name it by its tag while that
 * is good, and then by its receipt, which outlives a restart and a handover. It is then detached.
 */
struct lease {
    struct delayq_job job; /* first, so that a job is its lease */
    TAILQ_ENTRY(lease) link;
    LIST_ENTRY(lease) in_bucket;
    uint64_t tag;        /* 0 once it must not be used */
    bool has_ended;      /* the server knows it by neither name, though an ACK may still count */
    char *later_receipt; /* if the firing was delivered again */
    struct {
        struct answers *owner;
        enum delayq_verdict verdict;
        struct buffer arguments; /* what follows the tag or receipt */
        delayq_handler *handler;
        void *context;
        int64_t awaited_until_ms; /* 0 if nobody waits for the outcome */
        bool may_have_arrived;
    } answer;
    _Alignas(void *) char bytes[];
};

TAILQ_HEAD(lease_list, lease);

/* NULL without memory. */
struct lease *lease_create(const struct job_frame *frame);
void lease_destroy(struct lease *lease);

/* NULL if the server gave none. */
const char *lease_receipt(const struct lease *lease);
bool lease_has_name(const struct lease *lease);
/* Add a space, and its tag or else its receipt. */
void lease_add_name(const struct lease *lease, struct buffer *out);
