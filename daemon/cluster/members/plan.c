#include "daemon/cluster/members/plan.h"

static bool is_candidate(const struct member *member, int64_t left_out)
{
    return member->takes_shards && !member->is_silent && member->id != left_out;
}

/* `nodes` comes with the holder of each shard, and leaves with the node that should hold it. */
static void share_out(const struct membership *membership, int64_t left_out, int64_t *nodes)
{
    size_t candidates = 0;
    for (size_t at = 0; at < membership->member_count; at++)
        candidates += is_candidate(&membership->members[at], left_out);

    /* The remainder goes to the oldest nodes, so no shard moves between nodes that stay. */
    size_t *room = g_new0(size_t, membership->member_count + 1);
    for (size_t at = 0, rank = 0; candidates && at < membership->member_count; at++)
        if (is_candidate(&membership->members[at], left_out))
            room[at] = membership->shard_count / candidates +
                       (rank++ < membership->shard_count % candidates);

    for (size_t shard = 0; shard < membership->shard_count; shard++) {
        const struct member *holder = membership_find(membership, nodes[shard]);
        if (holder && room[holder - membership->members])
            room[holder - membership->members]--;
        else
            nodes[shard] = 0;
    }
    for (size_t shard = 0, at = 0; shard < membership->shard_count; shard++) {
        while (at < membership->member_count && !room[at])
            at++;
        if (!nodes[shard] && at < membership->member_count) {
            nodes[shard] = membership->members[at].id;
            room[at]--;
        }
    }
    g_free(room);
}

void plan_shards(struct membership *membership)
{
    int64_t *nodes = g_new(int64_t, membership->shard_count);
    for (size_t shard = 0; shard < membership->shard_count; shard++)
        nodes[shard] = membership->shards[shard].owner;
    share_out(membership, 0, nodes);
    for (size_t shard = 0; shard < membership->shard_count; shard++)
        membership->shards[shard].target = nodes[shard];

    for (size_t at = 0; at < membership->member_count; at++) {
        for (size_t shard = 0; shard < membership->shard_count; shard++)
            nodes[shard] = membership->shards[shard].target;
        share_out(membership, membership->members[at].id, nodes);
        for (size_t shard = 0; shard < membership->shard_count; shard++)
            if (membership->shards[shard].target == membership->members[at].id)
                membership->shards[shard].standby = nodes[shard];
    }
    g_free(nodes);
}
