#include "daemon/cluster/members/membership.h"

#include "daemon/cluster/members/plan.h"
#include "daemon/machine/machine.h"

#include <jansson.h>

static int64_t number_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

char *node_stats_encode(const struct node_stats *stats, const int64_t *lags, size_t shard_count)
{
    json_auto_t *object = json_pack(
        "{s:I,s:I,s:I,s:[]}", "connections", (json_int_t)stats->connections, "subscriptions",
        (json_int_t)stats->subscriptions, "memory_bytes", (json_int_t)stats->memory_bytes, "lags");
    for (size_t shard = 0; shard < shard_count; shard++)
        json_array_append_new(json_object_get(object, "lags"), json_integer(lags[shard]));
    return json_dumps(object, JSON_COMPACT);
}

static struct member read_member(const json_t *row, const struct clock_sample *sample,
                                 const struct membership *before)
{
    const json_t *stats = json_object_get(row, "figures");
    struct member member = {
        .id = number_in(row, "id"),
        .beat = number_in(row, "beat"),
        .lease_us = number_in(row, "lease_us"),
        .takes_shards = json_is_true(json_object_get(row, "takes_shards")),
        .stats = {number_in(stats, "connections"), number_in(stats, "subscriptions"),
                  number_in(stats, "memory_bytes")},
        .beat_seen_us = sample->answered_us,
    };
    g_strlcpy(member.address, json_string_value(json_object_get(row, "address")),
              sizeof member.address);
    /* Its silence counts only while we were reading the rows without a long gap. */
    const struct member *known = before ? membership_find(before, member.id) : NULL;
    if (known && known->beat == member.beat &&
        sample->answered_us - before->sample.asked_us < member.lease_us)
        member.beat_seen_us = known->beat_seen_us;
    member.is_silent = sample->asked_us - member.beat_seen_us > member.lease_us / 2;
    return member;
}

static void fill(struct membership *membership, const json_t *nodes, const json_t *shards,
                 const struct membership *before)
{
    membership->member_count = json_array_size(nodes);
    membership->members = g_new0(struct member, membership->member_count);
    for (size_t at = 0; at < membership->member_count; at++)
        membership->members[at] =
            read_member(json_array_get(nodes, at), &membership->sample, before);

    membership->shards = g_new0(struct shard_state, membership->shard_count);
    for (size_t at = 0; at < membership->shard_count; at++) {
        const json_t *row = json_array_get(shards, at);
        membership->shards[at] = (struct shard_state){
            .epoch = number_in(row, "epoch"),
            .head = number_in(row, "head"),
            .floor = number_in(row, "floor"),
            .owner = number_in(row, "owner"),
            .heir = number_in(row, "heir"),
        };
    }
    plan_shards(membership);

    for (size_t at = 0; at < membership->shard_count; at++) {
        const struct member *standby = membership_find(membership, membership->shards[at].standby);
        const json_t *row =
            standby ? json_array_get(nodes, (size_t)(standby - membership->members)) : NULL;
        const json_t *lags = json_object_get(json_object_get(row, "figures"), "lags");
        membership->shards[at].lag = json_integer_value(json_array_get(lags, at));
    }
}

struct membership *membership_read(struct database *database, size_t shard_count,
                                   const struct membership *before, struct error *err)
{
    enum { WALL, STEPS, SERVER, NODES, SHARDS };
    int64_t asked_us = machine_read_clocks().uptime_us;
    g_autoptr(PGresult) row = database_run(
        database, err,
        "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint, clock_steps_us,"
        "  (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint,"
        "  (SELECT coalesce(json_agg(n ORDER BY joined, id), '[]') FROM delayq_node n),"
        "  (SELECT json_agg(s ORDER BY shard) FROM delayq_shard s) FROM delayq_cluster",
        NULL, 0);
    int64_t answered_us = machine_read_clocks().uptime_us;
    if (!row)
        return NULL;
    json_auto_t *nodes = PQntuples(row) ? json_loads(PQgetvalue(row, 0, NODES), 0, NULL) : NULL;
    json_auto_t *shards = nodes ? json_loads(PQgetvalue(row, 0, SHARDS), 0, NULL) : NULL;
    if (json_array_size(shards) != shard_count) {
        error_set(err, ERROR_IO, "its tables have been changed or made anew; restart this node");
        return NULL;
    }
    struct membership *membership = g_atomic_rc_box_new0(struct membership);
    membership->shard_count = shard_count;
    membership->sample =
        (struct clock_sample){asked_us, answered_us, result_number(row, 0, WALL),
                              result_number(row, 0, STEPS), result_number(row, 0, SERVER)};
    fill(membership, nodes, shards, before);
    return membership;
}

struct membership *membership_acquire(struct membership *membership)
{
    return membership ? g_atomic_rc_box_acquire(membership) : NULL;
}

static void clear(void *memory)
{
    struct membership *membership = memory;
    g_free(membership->members);
    g_free(membership->shards);
}

void membership_release(struct membership *membership)
{
    if (membership)
        g_atomic_rc_box_release_full(membership, clear);
}

const struct member *membership_find(const struct membership *membership, int64_t id)
{
    for (size_t at = 0; at < membership->member_count; at++)
        if (membership->members[at].id == id)
            return &membership->members[at];
    return NULL;
}
