#include "daemon/cluster/members/plan.h"

static bool is_candidate(const struct member *member, int64_t left_out)
{
    return member->takes_shards && !member->is_silent && member->id != left_out;
}

/* Turn `nodes`, which says who has each shard, into who should. */
static void share_out(const struct census *census, int64_t left_out, int64_t *nodes)
{
    size_t candidates = 0;
    for (size_t at = 0; at < census->member_count; at++)
        candidates += is_candidate(&census->members[at], left_out);

    /* The odd ones go to the oldest, so that a newcomer only takes, and a loss only gives. */
    size_t *room = g_new0(size_t, census->member_count + 1);
    for (size_t at = 0, rank = 0; candidates && at < census->member_count; at++)
        if (is_candidate(&census->members[at], left_out))
            room[at] =
                census->shard_count / candidates + (rank++ < census->shard_count % candidates);

    for (size_t shard = 0; shard < census->shard_count; shard++) {
        const struct member *keeper = census_member(census, nodes[shard]);
        if (keeper && room[keeper - census->members])
            room[keeper - census->members]--;
        else
            nodes[shard] = 0;
    }
    for (size_t shard = 0, at = 0; shard < census->shard_count; shard++) {
        while (at < census->member_count && !room[at])
            at++;
        if (!nodes[shard] && at < census->member_count) {
            nodes[shard] = census->members[at].id;
            room[at]--;
        }
    }
    g_free(room);
}

void plan_shards(struct census *census)
{
    int64_t *nodes = g_new(int64_t, census->shard_count);
    for (size_t shard = 0; shard < census->shard_count; shard++)
        nodes[shard] = census->shards[shard].owner;
    share_out(census, 0, nodes);
    for (size_t shard = 0; shard < census->shard_count; shard++)
        census->shards[shard].target = nodes[shard];

    for (size_t at = 0; at < census->member_count; at++) {
        for (size_t shard = 0; shard < census->shard_count; shard++)
            nodes[shard] = census->shards[shard].target;
        share_out(census, census->members[at].id, nodes);
        for (size_t shard = 0; shard < census->shard_count; shard++)
            if (census->shards[shard].target == census->members[at].id)
                census->shards[shard].standby = nodes[shard];
    }
    g_free(nodes);
}
