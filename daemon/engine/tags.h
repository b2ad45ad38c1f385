#pragma once

/* The leases that a session holds, each under the tag that its delivery had. */

#include "daemon/engine/audience.h"

void tags_add(struct subscription *subscription, struct lease *lease, uint64_t tag);

/* Start loading what an ACK will need. */
void tags_prefetch(const struct session *session, const struct request *request);

/* End them all, as their holder has gone. */
void tags_abandon(struct session *session);
