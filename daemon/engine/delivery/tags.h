#pragma once

/* The leases that a consumer holds, each under the tag that its delivery had. */

#include "daemon/engine/delivery/subscription.h"

void tags_add(struct subscription *subscription, struct lease *lease, uint64_t number);
/* NULL if that lease has ended. */
struct lease *tags_find(const struct consumer *consumer, uint64_t number);
void tags_renew(struct lease *lease);
/* Take it from its consumer. End it next. */
void tags_remove(struct lease *lease);

/* End them all, as their holder has gone. */
void tags_abandon(struct consumer *consumer, enum departure departure);
