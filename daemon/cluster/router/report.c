/* The answer to CLUSTER, from the last census: it needs neither the database nor another node. */

#include "daemon/cluster/router/internal.h"
#include "daemon/engine/describe.h"

static json_t *id_or_null(int64_t id)
{
    return id ? json_integer(id) : json_null();
}

static json_t *describe_member(const struct standing *standing, const struct member *member)
{
    json_int_t owned = 0;
    for (size_t shard = 0; shard < standing->census->shard_count; shard++)
        owned += standing->census->shards[shard].owner == member->id;
    return json_pack("{s:I,s:s,s:I,s:b,s:b,s:b,s:I,s:I}", "id", (json_int_t)member->id, "address",
                     member->address, "shards", owned, "self", member->id == standing->node,
                     "takes_shards", member->takes_shards, "silent", member->is_silent,
                     "connections", (json_int_t)member->figures.connections, "memory_bytes",
                     (json_int_t)member->figures.memory_bytes);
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
    const struct standing *standing = router->setup.standing;
    const struct census *census = standing->census;
    json_t *nodes = json_array();
    for (size_t at = 0; at < census->member_count; at++)
        json_array_append_new(nodes, describe_member(standing, &census->members[at]));
    json_t *shards = json_array();
    for (size_t at = 0; at < census->shard_count; at++)
        json_array_append_new(shards, describe_shard(at, &census->shards[at]));
    bool is_up = !standing->is_away && standing_holds(standing, router->now_us);
    bytes_add(out, TEXT("OK "));
    buffer_add_json(out, json_pack("{s:o,s:o,s:s}", "nodes", nodes, "shards", shards, "database",
                                   is_up ? "up" : "away"));
    bytes_add(out, TEXT("\r\n"));
}
