#include "daemon/cluster/router/merge.h"

#include "daemon/cluster/router/report.h"

static void merge_stats(const struct router *router, const struct result *parts,
                        struct buffer *data)
{
    struct stats total, part;
    memcpy(&total, parts[0].data.data, sizeof total);
    for (size_t shard = 1; shard < router->shard_count; shard++) {
        memcpy(&part, parts[shard].data.data, sizeof part);
        stats_merge(&total, &part);
    }
    report_node_stats(router, &total);
    buffer_add(data, BYTES_OF(total));
}

static void merge_timelines(const struct result *parts, size_t count, struct buffer *data)
{
    struct timeline total, part;
    memcpy(&total, parts[0].data.data, sizeof total);
    for (size_t shard = 1; shard < count; shard++) {
        memcpy(&part, parts[shard].data.data, sizeof part);
        total.from_ms = MIN(total.from_ms, part.from_ms);
        for (int64_t bucket = 0; bucket < total.bucket_count; bucket++)
            total.counts[bucket] += part.counts[bucket];
    }
    buffer_add(data, BYTES_OF(total));
}

/* Takes from the parts' data, and says whether there is more. */
static bool merge_queues(struct result *parts, size_t count, uint32_t limit, struct buffer *data)
{
    for (; limit; limit--) {
        struct result *first = NULL;
        for (struct result *part = parts; part < parts + count; part++)
            if (part->data.size && (!first || text_compare(queue_summary_name(part->data),
                                                           queue_summary_name(first->data)) < 0))
                first = part;
        struct queue_summary summary;
        if (!first || !queue_summary_take(&first->data, &summary))
            break;
        queue_summary_add(data, &summary);
    }
    bool has_more = false;
    for (const struct result *part = parts; part < parts + count; part++)
        has_more |= part->has_more || part->data.size;
    return has_more;
}

struct result merge_results(const struct router *router, struct result *parts, uint32_t limit,
                            struct buffer *data)
{
    struct result merged = {.verb = parts[0].verb, .source = data};
    enum result_kind kind = command_specs[merged.verb].result;
    if (kind == RESULT_STATS)
        merge_stats(router, parts, data);
    else if (kind == RESULT_TIMELINE)
        merge_timelines(parts, router->shard_count, data);
    else if (kind == RESULT_QUEUES)
        merged.has_more = merge_queues(parts, router->shard_count, limit, data);
    merged.data = buffer_text(data);
    return merged;
}
