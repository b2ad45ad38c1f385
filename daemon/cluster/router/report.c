/* The answer to CLUSTER, from the last membership: it needs neither the database nor another node.
 */

#include "daemon/cluster/router/internal.h"
#include "daemon/engine/describe.h"

static json_t *id_or_null(int64_t id)
{
    return id ? json_integer(id) : json_null();
}

static json_t *describe_member(const struct node_status *status, const struct member *member)
{
    json_int_t owned = 0;
    for (size_t shard = 0; shard < status->membership->shard_count; shard++)
        owned += status->membership->shards[shard].owner == member->id;
    return json_pack("{s:I,s:s,s:I,s:b,s:b,s:b,s:I,s:I}", "id", (json_int_t)member->id, "address",
                     member->address, "shards", owned, "self", member->id == status->node,
                     "takes_shards", member->takes_shards, "silent", member->is_silent,
                     "connections", (json_int_t)member->stats.connections, "memory_bytes",
                     (json_int_t)member->stats.memory_bytes);
}

static json_t *describe_shard(size_t number, const struct shard_state *state)
{
    return json_pack("{s:I,s:o,s:I,s:I,s:o,s:o,s:o}", "shard", (json_int_t)number, "owner",
                     id_or_null(state->owner), "epoch", (json_int_t)state->epoch, "head",
                     (json_int_t)state->head, "moving_to",
                     id_or_null(state->target == state->owner ? 0 : state->target), "standby",
                     id_or_null(state->standby), "lag",
                     state->standby ? json_integer(state->lag) : json_null());
}

void report_cluster(const struct router *router, struct buffer *out)
{
    const struct node_status *status = router->setup.status;
    const struct membership *membership = status->membership;
    json_t *nodes = json_array();
    for (size_t at = 0; at < membership->member_count; at++)
        json_array_append_new(nodes, describe_member(status, &membership->members[at]));
    json_t *shards = json_array();
    for (size_t at = 0; at < membership->shard_count; at++)
        json_array_append_new(shards, describe_shard(at, &membership->shards[at]));
    bool is_up = !status->is_away && node_status_has_lease(status, router->now_us);
    bytes_add(out, TEXT("OK "));
    buffer_add_json(out, json_pack("{s:o,s:o,s:s}", "nodes", nodes, "shards", shards, "database",
                                   is_up ? "up" : "away"));
    bytes_add(out, TEXT("\r\n"));
}
