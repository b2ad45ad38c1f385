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

/* Add members to an open object: what a subscriber may ask to know of a job. With room for one, the
 * lease gets a receipt, which is returned. */
struct text describe_delivery(struct state *state, const struct delivery *delivery,
                              char receipt_room[RECEIPT_BYTES_MAX], struct buffer *out);

/* Among those that get the jobs of the request's queue; and no longer. */
void consumers_join(struct consumers *consumers, struct subscription *subscription,
                    const struct request *request);
void consumers_leave(struct consumers *consumers, struct subscription *subscription);

/* As SUB and UNSUB. */
bool consumers_subscribe(struct consumers *consumers, struct consumer *consumer,
                         const struct request *request, struct error *err);
void consumers_unsubscribe(struct consumers *consumers, struct consumer *consumer,
                           const struct request *request);
/* End all of a consumer's leases and subscriptions. */
void consumers_remove(struct consumers *consumers, struct consumer *consumer,
                      enum departure departure);
