#include "daemon/cluster/router/standing_subs.h"

#include "daemon/cluster/links/bytes.h"
#include "daemon/session/binary.h"

static bool counts(const struct standing_subs *subscriptions, const char *pattern)
{
    return subscriptions->counts_prefixes || !g_str_has_suffix(pattern, "*");
}

void standing_subs_apply(struct standing_subs *subscriptions, struct text message)
{
    if (!subscriptions->requests)
        subscriptions->requests =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    struct request request;
    binary_read_request(message, &request);
    char pattern[PATTERN_BYTES_MAX];
    request_pattern(&request, pattern);
    if (g_hash_table_remove(subscriptions->requests, pattern))
        *subscriptions->total -= counts(subscriptions, pattern);
    if (request.verb == VERB_SUB) {
        *subscriptions->total += counts(subscriptions, pattern);
        g_hash_table_insert(subscriptions->requests, g_strdup(pattern),
                            g_bytes_new(message.data, message.size));
    }
}

static void add_message(void *pattern, void *message, void *out)
{
    (void)pattern;
    bytes_add(out, (struct text){g_bytes_get_data(message, NULL), g_bytes_get_size(message)});
}

void standing_subs_write(const struct standing_subs *subscriptions, struct buffer *out)
{
    if (subscriptions->requests)
        g_hash_table_foreach(subscriptions->requests, add_message, out);
}

static void uncount(void *pattern, void *message, void *context)
{
    (void)message;
    struct standing_subs *subscriptions = context;
    *subscriptions->total -= counts(subscriptions, pattern);
}

void standing_subs_deinit(struct standing_subs *subscriptions)
{
    if (subscriptions->requests)
        g_hash_table_foreach(subscriptions->requests, uncount, subscriptions);
    g_clear_pointer(&subscriptions->requests, g_hash_table_unref);
}
