#include "daemon/cluster/router/report.h"

#include "daemon/machine/machine.h"
#include "protocol/json.h"

struct node_stats report_own_stats(const struct router *router)
{
    return (struct node_stats){(int64_t)router->sessions.count, (int64_t)router->subscription_count,
                               (int64_t)machine_resident_bytes()};
}

void report_node_stats(const struct router *router, struct stats *stats)
{
    const struct node_status *status = router->setup.status;
    struct node_stats sum = report_own_stats(router);
    for (size_t at = 0; at < status->membership->member_count; at++) {
        const struct member *member = &status->membership->members[at];
        if (member->id == status->node)
            continue;
        sum.connections += member->stats.connections;
        sum.subscriptions += member->stats.subscriptions;
        sum.memory_bytes += member->stats.memory_bytes;
    }
    stats->values[STAT_CONNECTIONS] = sum.connections;
    stats->values[STAT_SUBSCRIBERS] = sum.subscriptions;
    stats->values[STAT_MEMORY_BYTES] = sum.memory_bytes;
    stats->values[STAT_UPTIME_S] = (router->now_us - router->started_us) / US_PER_S;
}

static void add_number_if(struct buffer *out, const char *key, int64_t number, bool is_known)
{
    if (is_known)
        json_add_number(out, key, number);
    else
        json_add_text(out, key, TEXT(""));
}

static void add_member(struct buffer *out, const struct node_status *status,
                       const struct member *member)
{
    int64_t owned = 0;
    for (size_t shard = 0; shard < status->membership->shard_count; shard++)
        owned += status->membership->shards[shard].owner == member->id;
    json_add_opening(out, NULL, "{");
    json_add_number(out, "id", member->id);
    json_add_text(out, "address", text_of(member->address));
    json_add_number(out, "shards", owned);
    json_add_flag(out, "self", member->id == status->node);
    json_add_flag(out, "takes_shards", member->takes_shards);
    json_add_flag(out, "silent", member->is_silent);
    json_add_number(out, "connections", member->stats.connections);
    json_add_number(out, "memory_bytes", member->stats.memory_bytes);
    buffer_add(out, TEXT("}"));
}

static void add_shard(struct buffer *out, size_t number, const struct shard_state *state)
{
    json_add_opening(out, NULL, "{");
    json_add_number(out, "shard", (int64_t)number);
    add_number_if(out, "owner", state->owner, state->owner);
    json_add_number(out, "epoch", state->epoch);
    json_add_number(out, "head", state->head);
    add_number_if(out, "moving_to", state->target, state->target && state->target != state->owner);
    add_number_if(out, "standby", state->standby, state->standby);
    add_number_if(out, "lag", state->lag, state->standby);
    buffer_add(out, TEXT("}"));
}

void report_cluster(const struct router *router, struct buffer *out)
{
    const struct membership *membership = router->setup.status->membership;
    json_add_opening(out, NULL, "{");
    json_add_opening(out, "nodes", "[");
    for (size_t at = 0; at < membership->member_count; at++)
        add_member(out, router->setup.status, &membership->members[at]);
    buffer_add(out, TEXT("]"));
    json_add_opening(out, "shards", "[");
    for (size_t at = 0; at < membership->shard_count; at++)
        add_shard(out, at, &membership->shards[at]);
    buffer_add(out, TEXT("]"));
    json_add_text(out, "database", router_has_database(router) ? TEXT("up") : TEXT("away"));
    buffer_add(out, TEXT("}"));
}
