#pragma once

/* Sends each request where its command's row says. */

#include "daemon/cluster/router/downstream.h"

uint32_t shard_of(struct text queue, size_t shard_count);

enum step dispatch(struct downstream *downstream, const struct request *request);
