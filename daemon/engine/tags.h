#pragma once

/* The leases that a session holds, each under the tag that its delivery had. */

#include "daemon/engine/audience.h"

void tags_add(struct subscription *subscription, struct lease *lease, uint64_t tag);

/* Of the job that the request's first tag is for; false if there is none. */
bool tags_first_digest(const struct session *session, const struct request *request,
                       struct digest *digest);

/* End them all, as their holder has gone. */
void tags_abandon(struct session *session);
