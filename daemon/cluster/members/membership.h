#pragma once

/* The nodes and shards as the database showed them at one moment. Once planned it does not change,
 * and threads share it by reference. A node's id is never 0, which stands for none. */

#include "daemon/cluster/database/database.h"
#include "daemon/cluster/members/clock.h"
#include "daemon/net/port.h"

/* What each node tells of itself, for STATS. */
struct node_stats {
    int64_t connections, subscriptions, memory_bytes;
};

struct member {
    int64_t id, beat, lease_us;
    char address[PORT_NAME_BYTES_MAX];
    bool takes_shards;
    struct node_stats stats;
    int64_t beat_seen_us; /* our uptime when we first saw this beat */
    bool is_silent;       /* for long enough that others get ready to take over */
};

struct shard_state {
    int64_t epoch, head, floor, owner;
    int64_t heir;            /* has replayed it, and waits for the owner to let go */
    int64_t target, standby; /* should own it, and should if the target were lost */
    int64_t lag;             /* the batches that the standby last lacked */
};

struct membership {
    struct clock_sample sample;
    size_t member_count, shard_count;
    struct member *members; /* oldest first */
    struct shard_state *shards;
};

/* `before` is the last one, or NULL to start timing every node's silence afresh. */
struct membership *membership_read(struct database *database, size_t shard_count,
                                   const struct membership *before, struct error *err);
struct membership *membership_acquire(struct membership *membership);
void membership_release(struct membership *membership);

/* NULL if it is not there. */
const struct member *membership_find(const struct membership *membership, int64_t id);

/* For the node's row; `lags` has one for each shard. Release it with g_free. */
char *node_stats_encode(const struct node_stats *stats, const int64_t *lags, size_t shard_count);
