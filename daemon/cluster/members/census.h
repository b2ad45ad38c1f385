#pragma once

/* The nodes and shards as the database showed them at one moment. Once planned it does not change,
 * and threads share it by reference. A node's id is never 0, which stands for none. */

#include "daemon/cluster/database/database.h"
#include "daemon/cluster/members/clock.h"
#include "daemon/net/port.h"

/* What each node tells of itself, for STATS. */
struct figures {
    int64_t connections, subscriptions, memory_bytes;
};

struct member {
    int64_t id, beat, lease_us;
    char address[PORT_NAME_BYTES_MAX];
    bool takes_shards;
    struct figures figures;
    int64_t beat_seen_us; /* our uptime when we first saw this beat */
    bool is_silent;       /* for long enough that others get ready to take over */
};

struct shard_state {
    int64_t epoch, head, floor, owner;
    int64_t heir;            /* has replayed it, and waits for the owner to let go */
    int64_t target, standby; /* should own it, and should if the target were lost */
    int64_t lag;             /* the batches that the standby last lacked */
};

struct census {
    struct clock_sample sample;
    size_t member_count, shard_count;
    struct member *members; /* oldest first */
    struct shard_state *shards;
};

/* `before` is the last one, or NULL to start timing every node's silence afresh. */
struct census *census_read(struct database *database, size_t shard_count,
                           const struct census *before, struct refusal *refusal);
struct census *census_acquire(struct census *census);
void census_release(struct census *census);

/* NULL if it is not there. */
const struct member *census_member(const struct census *census, int64_t id);

/* For the node's row; `lags` has one for each shard. Release it with g_free. */
char *figures_encode(const struct figures *figures, const int64_t *lags, size_t shard_count);
