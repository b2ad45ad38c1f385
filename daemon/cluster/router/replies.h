#pragma once

/* The results that a client is owed, which go out in the order of its commands. */

#include "daemon/cluster/router/downstream.h"

struct owed {
    enum { FROM_ONE_SHARD, FROM_ALL_SHARDS, FROM_TAGS, FOR_NOBODY /* from one shard */ } source;
    enum verb verb;
    uint32_t number; /* the one shard; or, from all, the limit of a page */
    uint32_t memo_size;
};

/* `memo` is what tags_split gave, or else empty. */
void replies_expect(struct downstream *downstream, struct owed owed, struct text memo);
/* Complete each command whose turn it is, and whose results have come. */
void replies_run(struct downstream *downstream);
