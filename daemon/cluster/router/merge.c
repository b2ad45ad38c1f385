#include "daemon/cluster/router/merge.h"

#include "daemon/cluster/router/report.h"

enum { JOBS_BYTES_ENOUGH = 8 * 1024 * 1024 };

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

static void merge_trends(const struct result *parts, size_t count, struct buffer *data)
{
    struct trends total, part;
    memcpy(&total, parts[0].data.data, sizeof total);
    for (size_t shard = 1; shard < count; shard++) {
        memcpy(&part, parts[shard].data.data, sizeof part);
        trends_merge(&total, &part);
    }
    buffer_add(data, BYTES_OF(total));
}

static bool any_has_more(const struct result *parts, size_t count)
{
    bool has_more = false;
    for (const struct result *part = parts; part < parts + count; part++)
        has_more |= part->has_more || part->data.size;
    return has_more;
}

/* Takes from the parts' data, and says whether there is more. */
static bool merge_queues(struct result *parts, size_t count, uint32_t limit, struct buffer *data)
{
    for (; limit; limit--) {
        struct result *first = NULL;
        for (struct result *part = parts; part < parts + count; part++)
            if (part->data.size &&
                (!first || queue_key_compare(queue_summary_key(part->data),
                                             queue_summary_key(first->data)) < 0))
                first = part;
        struct queue_summary summary;
        if (!first || !queue_summary_take(&first->data, &summary))
            break;
        queue_summary_add(data, &summary);
    }
    return any_has_more(parts, count);
}

/* As merge_queues. A shard's page may end early, and then this one has to end there too. */
static bool merge_jobs(struct result *parts, size_t count, uint32_t limit, struct buffer *data)
{
    for (; limit && buffer_size(data) < JOBS_BYTES_ENOUGH; limit--) {
        struct result *first = NULL;
        struct job_entry least = {0}, entry;
        for (struct result *part = parts; part < parts + count; part++) {
            struct text rest = part->data;
            if (job_entry_take(&rest, &entry) &&
                (!first || text_compare(entry.queue, least.queue) < 0)) {
                first = part;
                least = entry;
            }
        }
        if (!first || !job_entry_take(&first->data, &entry))
            break;
        job_entry_add(data, &entry);
        if (!first->data.size && first->has_more)
            break;
    }
    return any_has_more(parts, count);
}

struct result merge_results(const struct router *router, struct result *parts, uint32_t limit,
                            struct buffer *data)
{
    struct result merged = {
        .verb = parts[0].verb, .has_entries = parts[0].has_entries, .source = data};
    enum result_kind kind = result_kind_of(&merged);
    const struct result *error = NULL;
    for (const struct result *part = parts; part < parts + router->shard_count; part++) {
        merged.is_partial |= kind == RESULT_COUNT && part->status == STATUS_ERROR;
        merged.number =
            kind == RESULT_EVENTS ? MAX(merged.number, part->number) : merged.number + part->number;
        if (part->status == STATUS_ERROR && kind != RESULT_COUNT)
            return *part;
        error = part->status == STATUS_ERROR && part->code != ERROR_UNAVAILABLE ? part : error;
    }
    /* An error would say that nothing has changed. */
    if (error && !merged.number)
        return *error;
    if (kind == RESULT_JOBS || kind == RESULT_EVENTS)
        merged.has_more = merge_jobs(parts, router->shard_count, limit, data);
    if (kind == RESULT_STATS)
        merge_stats(router, parts, data);
    else if (kind == RESULT_TIMELINE)
        merge_timelines(parts, router->shard_count, data);
    else if (kind == RESULT_TRENDS)
        merge_trends(parts, router->shard_count, data);
    else if (kind == RESULT_QUEUES)
        merged.has_more = merge_queues(parts, router->shard_count, limit, data);
    merged.data = buffer_text(data);
    return merged;
}
