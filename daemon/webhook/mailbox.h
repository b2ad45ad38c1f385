#pragma once

/* Transfers passed between threads: a batch costs one lock, and at most one wake-up. */

#include "daemon/webhook/transfer.h"

#include <pthread.h>

struct mailbox {
    pthread_mutex_t lock;
    struct transfer_list transfers;
    int fd; /* readable while there are transfers */
};

/* False, with errno set, on failure. Either way, release it with mailbox_deinit. */
bool mailbox_init(struct mailbox *mailbox);
void mailbox_deinit(struct mailbox *mailbox);

/* Empties `transfers`. */
void mailbox_post(struct mailbox *mailbox, struct transfer_list *transfers);
struct transfer_list mailbox_take(struct mailbox *mailbox);

/* Make the descriptor readable until the next take. */
void mailbox_notify(struct mailbox *mailbox);
