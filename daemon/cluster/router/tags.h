#pragma once

/* A request that names tags is split among the shards that hold their jobs, and the results are
 * joined again. */

#include "daemon/cluster/router/upstream.h"

/* Adds to `memo` what tags_join needs. */
void tags_split(struct downstream *downstream, const struct request *request, struct buffer *memo);
/* Complete the request. False if a shard has yet to answer. */
bool tags_join(struct downstream *downstream, enum verb verb, struct text memo);
