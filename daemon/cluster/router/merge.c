/* Makes one answer to STATS, TIMELINE or QUEUES out of every shard's. */

#include "daemon/cluster/router/internal.h"
#include "daemon/engine/describe.h"

#include <sodium.h>

#define ENTRY_OPENING TEXT("{\"name\":")

enum { CURSOR_ENCODING = sodium_base64_VARIANT_URLSAFE_NO_PADDING };

static struct text json_of(const struct channel *channel, size_t shard)
{
    return text_after(inbox_first_reply(channel->legs[shard]), strlen("OK "));
}

/* Of quantiles, the worst shard's is an upper bound for the whole. */
static json_int_t combine(const char *key, json_int_t a, json_int_t b)
{
    if (g_str_equal(key, "next_due_ms") || g_str_equal(key, "from_ms"))
        return MIN(a, b);
    return g_str_has_suffix(key, "_us") || g_str_has_suffix(key, "_ms") ? MAX(a, b) : a + b;
}

static void add_to(json_t *total, const char *key, const json_t *value)
{
    json_integer_set(total, combine(key, json_integer_value(total), json_integer_value(value)));
}

static void add_figures(json_t *totals, json_t *figures)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (figures, key, value) {
        json_t *total = json_object_get(totals, key);
        if (!total || json_is_null(total) || json_is_false(total))
            json_object_set(totals, key, value);
        else if (json_is_integer(value))
            add_to(total, key, value);
        for (size_t at = 0; at < json_array_size(total); at++)
            add_to(json_array_get(total, at), key, json_array_get(value, at));
    }
}

/* These belong to nodes, and not to shards. */
static void set_node_figures(const struct router *router, json_t *totals)
{
    const struct node_status *status = router->setup.status;
    struct node_stats sum = router_node_stats(router);
    for (size_t at = 0; at < status->membership->member_count; at++) {
        const struct member *member = &status->membership->members[at];
        if (member->id == status->node)
            continue;
        sum.connections += member->stats.connections;
        sum.subscriptions += member->stats.subscriptions;
        sum.memory_bytes += member->stats.memory_bytes;
    }
    json_object_set_new(totals, "connections", json_integer(sum.connections));
    json_object_set_new(totals, "subscribers", json_integer(sum.subscriptions));
    json_object_set_new(totals, "memory_bytes", json_integer(sum.memory_bytes));
    json_object_set_new(totals, "uptime_s",
                        json_integer((router->now_us - router->started_us) / US_PER_S));
}

static void merge_figures(const struct channel *channel, enum verb verb, struct buffer *out)
{
    json_t *totals = json_object();
    for (size_t shard = 0; shard < channel->router->shard_count; shard++) {
        struct text text = json_of(channel, shard);
        json_auto_t *figures = json_loadb(text.data, text.size, 0, NULL);
        add_figures(totals, figures);
    }
    if (verb == VERB_STATS)
        set_node_figures(channel->router, totals);
    buffer_add_json(out, totals);
}

/* One shard's page. Only names are parsed, so that a long one holds nobody up. */
struct page {
    struct text rest, entry;
    json_t *parsed; /* the name; NULL after the last */
    const char *name;
};

/* `rest` is at the bracket or the comma before an entry, or at the closing bracket. */
static void advance(struct page *page)
{
    json_decref(page->parsed);
    page->parsed = NULL;
    if (!text_starts_with(text_after(page->rest, 1), ENTRY_OPENING))
        return;
    page->rest = text_after(page->rest, 1);
    struct text name = text_after(page->rest, ENTRY_OPENING.size);
    json_error_t read;
    page->parsed =
        json_loadb(name.data, name.size, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &read);
    page->name = json_string_value(page->parsed);
    /* Only numbers and booleans follow it. */
    const char *end = rawmemchr(name.data + read.position, '}');
    page->entry = (struct text){page->rest.data, (size_t)(end + 1 - page->rest.data)};
    page->rest = text_after(page->rest, page->entry.size);
}

static void merge_queues(const struct channel *channel, uint32_t limit, struct buffer *out)
{
    const struct text opening = TEXT("{\"queues\":[");
    size_t count = channel->router->shard_count;
    struct page *pages = g_new0(struct page, count);
    bool has_more = false;
    for (size_t shard = 0; shard < count; shard++) {
        struct text text = json_of(channel, shard);
        has_more = has_more || text.data[text.size - strlen("\"}\r\n")] == '"';
        pages[shard].rest = text_after(text, opening.size - 1);
        advance(&pages[shard]);
    }

    char last[QUEUE_NAME_BYTES_MAX + 1] = "";
    bytes_add(out, opening);
    for (uint32_t taken = 0; taken < limit; taken++) {
        struct page *first = NULL;
        for (struct page *page = pages; page < pages + count; page++)
            if (page->parsed && (!first || strcmp(page->name, first->name) < 0))
                first = page;
        if (!first)
            break;
        bytes_add(out, taken ? TEXT(",") : TEXT(""));
        bytes_add(out, first->entry);
        g_strlcpy(last, first->name, sizeof last);
        advance(first);
    }
    for (size_t shard = 0; shard < count; shard++) {
        has_more = has_more || pages[shard].parsed;
        json_decref(pages[shard].parsed);
    }
    g_free(pages);

    char cursor[sodium_base64_ENCODED_LEN(sizeof last, CURSOR_ENCODING)];
    sodium_bin2base64(cursor, sizeof cursor, (const unsigned char *)last, strlen(last),
                      CURSOR_ENCODING);
    buffer_printf(out, has_more ? "],\"next\":\"%s\"}" : "],\"next\":%s}",
                  has_more ? cursor : "null");
}

void merge_replies(struct channel *channel, const struct due *due, struct buffer *out)
{
    bytes_add(out, TEXT("OK "));
    if (due->verb == VERB_QUEUES)
        merge_queues(channel, due->number, out);
    else
        merge_figures(channel, due->verb, out);
    bytes_add(out, TEXT("\r\n"));
}
