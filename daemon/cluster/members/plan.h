#pragma once

#include "daemon/cluster/members/membership.h"

/* Set each shard's target and standby. Every node works out the same plan from the same membership.
 * It shares the shards evenly, moves as few as it can, and stays the same while it is carried out.
 */
void plan_shards(struct membership *membership);
