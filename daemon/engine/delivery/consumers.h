#pragma once

/* Delivery to subscribers: who subscribes to what, and whose turn it is. */

#include "daemon/engine/delivery/subscription.h"

struct consumers {
    struct state *state;
    struct outlets *outlets;
    struct names prefixes; /* of the subscriber sets that are for one */
    struct list prefix_list;
};

void consumers_offer(struct consumers *consumers, struct lane *lane);
/* Of the subscriptions that would get the queue's jobs. */
uint32_t consumers_count(const struct consumers *consumers, const struct queue *queue);

/* As SUB and UNSUB. */
bool consumers_subscribe(struct consumers *consumers, struct consumer *consumer,
                         const struct request *request, struct error *err);
void consumers_unsubscribe(struct consumers *consumers, struct consumer *consumer,
                           const struct request *request);
/* End all of a consumer's leases and subscriptions. */
void consumers_remove(struct consumers *consumers, struct consumer *consumer,
                      enum departure departure);
