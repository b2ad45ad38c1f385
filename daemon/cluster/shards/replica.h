#pragma once

/* A shard's thread on this node. As a standby it keeps the cache up to date. To own the shard it
 * replays the cache into an engine, follows the log until the shard is free, claims it, and offers
 * the engine to the loop; from then on it is that engine's storage. */

#include "daemon/cluster/database/schema.h"
#include "daemon/cluster/members/heartbeat.h"
#include "daemon/cluster/shards/history_table.h"
#include "daemon/cluster/shards/log.h"
#include "daemon/cluster/shards/writer.h"
#include "daemon/engine/engine.h"

struct replica;

/* What all of a node's replicas share. */
struct replica_setup {
    const struct cluster_config *config;
    const char *folder;
    uint64_t bytes_max;
    struct database *database;
    struct writer *writer;
    /* History has a thread and a connection, which the shards take turns at. */
    GThreadPool *calls;
    struct database *history_database;
    struct heartbeat *heartbeat;
    int notify_fd; /* an eventfd, signalled when there is something for the loop */
};

/* What the loop last knew. `node` is 0 while this node's lease does not hold. */
struct assignment {
    int64_t node;
    struct shard_state state;
};

/* For `calls`. */
GThreadPool *replica_calls_create(void);

/* `engine_setup` has all but the storage. */
struct replica *replica_create(const struct replica_setup *setup, uint32_t shard,
                               const struct engine_setup *engine_setup);
/* Hand back its engine first, if the loop has started it. */
void replica_destroy(struct replica *replica);

void replica_assign(struct replica *replica, const struct assignment *assignment);

/* The engine on offer, which has not been started; NULL if there is none. */
struct engine *replica_offer(struct replica *replica, struct claim *claim);
/* The engine has no sessions, and will not be used again. */
void replica_take_back(struct replica *replica, bool releases_shard);

/* The last batch in the cache. */
int64_t replica_head(const struct replica *replica);
/* The database has lost batches that it had confirmed to us. */
bool replica_found_loss(const struct replica *replica);
