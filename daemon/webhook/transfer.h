#pragma once

/* One call on its way from the loop to a worker and back. One thread has it at a time. */

#include "daemon/engine/api/transport.h"
#include "daemon/webhook/target.h"

struct transfer {
    struct transfer *next;
    struct target *target;    /* a reference */
    struct webhook_call call; /* its texts are in `storage`, each with a terminator */
    bool is_resent;           /* on a new connection, as a kept one was stale */
    long spent_ms;            /* on the stale one */
    int64_t held_until_us;    /* when its outcome is to be reported; 0 for at once */

    enum webhook_verdict verdict;
    int64_t retry_after_us;
    uint16_t status;
    struct buffer error;

    char storage[];
};

/* First in, first out. Zeroed, it is empty. The limiter bounds its length. */
struct transfer_list {
    struct transfer *first, *last;
};

/* A copy of the call, with the target's URL if it has one. NULL when memory has run out. */
struct transfer *transfer_create(const struct webhook_call *call, struct target *target);
void transfer_destroy(struct transfer *transfer);

/* End the transfer with no call made. */
void transfer_fail(struct transfer *transfer, const char *cause);

void transfer_list_push(struct transfer_list *list, struct transfer *transfer);

/* NULL if it is empty. */
struct transfer *transfer_list_pop(struct transfer_list *list);

/* Move all of `from` to the back of `list`. */
void transfer_list_join(struct transfer_list *list, struct transfer_list *from);

/* Destroy all that it holds. */
void transfer_list_deinit(struct transfer_list *list);
