#pragma once

/* What is asked of the database about one shard, apart from appending. All of it waits. */

#include "daemon/cluster/database/database.h"
#include "daemon/cluster/shards/cache.h"

struct shard_log {
    struct database *database;
    uint32_t shard;
};

enum fetch_result {
    FETCH_DONE,
    FETCH_FAILED,
    FETCH_STALE_CACHE, /* the log has been trimmed past the cache's end, or differs from the cache
                        */
};

/* Check the cache against the log, and add some megabytes of what it lacks. */
enum fetch_result shard_fetch(const struct shard_log *log, struct cache *cache, struct error *err);

/* The right to append. No earlier one can append again. */
struct claim {
    int64_t node, epoch, head, floor;
    int64_t confirmed_us; /* our uptime */
};

/* Claim it if nobody else owns it and `epoch` is still its epoch, so that an attempt which arrives
 * late does no harm. If not, the claim's epoch is 0. */
bool shard_claim(const struct shard_log *log, int64_t node, int64_t epoch, struct claim *claim,
                 struct error *err);
bool shard_release(const struct shard_log *log, int64_t node, int64_t epoch, struct error *err);

/* Tell the owner that `node` is ready to take over, or no longer is. */
bool shard_set_heir(const struct shard_log *log, int64_t node, bool is_ready, struct error *err);

/* Delete the oldest segment, if it is below the floor. The log always starts with a whole one. */
bool shard_trim(const struct shard_log *log, bool *found_one, struct error *err);
