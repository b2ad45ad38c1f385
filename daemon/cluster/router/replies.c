#include "daemon/cluster/router/replies.h"

#include "daemon/cluster/links/bytes.h"
#include "daemon/cluster/router/merge.h"
#include "daemon/cluster/router/tags.h"

void replies_expect(struct downstream *downstream, struct owed owed, struct text memo)
{
    owed.memo_size = (uint32_t)memo.size;
    bytes_add(&downstream->owed, BYTES_OF(owed));
    bytes_add(&downstream->owed, memo);
    downstream_wake(downstream);
}

static bool complete_from_one(struct upstream *upstream, bool is_wanted)
{
    struct result result;
    if (!upstream_peek_result(upstream, &result))
        return false;
    if (is_wanted)
        session_complete(upstream->downstream->session, &result);
    upstream_drop_result(upstream);
    return true;
}

static bool complete_from_all(struct downstream *downstream, const struct owed *owed)
{
    size_t count = downstream->router->shard_count;
    g_autofree struct result *parts = g_new(struct result, count);
    for (size_t shard = 0; shard < count; shard++) {
        if (!upstream_peek_result(downstream->upstreams[shard], &parts[shard]))
            return false;
    }
    struct buffer data = {0};
    struct result result = merge_results(downstream->router, parts, owed->number, &data);
    session_complete(downstream->session, &result);
    buffer_deinit(&data);
    /* A SUB that one shard refuses may stand in the others, and only a close undoes that. */
    if (result.status == STATUS_ERROR && command_specs[owed->verb].shape == SHAPE_PATTERN)
        downstream_abort(downstream);
    for (size_t shard = 0; shard < count; shard++)
        upstream_drop_result(downstream->upstreams[shard]);
    return true;
}

void replies_run(struct downstream *downstream)
{
    for (struct owed owed; buffer_size(&downstream->owed) && !downstream->is_aborted;) {
        bytes_peek(&downstream->owed, &owed, sizeof owed);
        struct text memo = {buffer_text(&downstream->owed).data + sizeof owed, owed.memo_size};
        if (owed.source == FROM_TAGS ? !tags_join(downstream, owed.verb, memo)
            : owed.source == FROM_ALL_SHARDS
                ? !complete_from_all(downstream, &owed)
                : !complete_from_one(downstream->upstreams[owed.number], owed.source != FOR_NOBODY))
            return;
        buffer_take(&downstream->owed, sizeof owed + memo.size);
        if (owed.source == FROM_ALL_SHARDS && buffer_size(&downstream->owed)) {
            /* That was a slice's worth of work. */
            downstream_wake(downstream);
            return;
        }
    }
    bytes_shrink(&downstream->owed);
}
