/* What a leg has subscribed to, for the shard's next owner. */

#include "daemon/cluster/router/internal.h"
#include "protocol/words.h"

/* A wildcard is in every shard, and counts once. */
static bool counts_here(const struct leg *leg, const char *pattern)
{
    return leg->shard == 0 || !g_str_has_suffix(pattern, "*");
}

void subscriptions_apply(struct leg *leg, enum verb verb, struct text line)
{
    if (!leg->subscriptions)
        leg->subscriptions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    /* The line may end in CR NUL. */
    g_autofree char *bare = g_strchomp(g_strndup(line.data, line.size));
    struct text rest = text_of(bare);
    word_take(&rest);
    struct text word = word_take(&rest);
    g_autofree char *pattern = g_strndup(word.data, word.size);

    size_t *count = &leg->channel->router->subscription_count;
    if (g_hash_table_remove(leg->subscriptions, pattern))
        *count -= counts_here(leg, pattern);
    if (verb == VERB_SUB) {
        *count += counts_here(leg, pattern);
        g_hash_table_insert(leg->subscriptions, g_strdup(pattern), g_strconcat(bare, "\n", NULL));
    }
}

bool subscriptions_exist(const struct leg *leg)
{
    return leg->subscriptions && g_hash_table_size(leg->subscriptions);
}

static void send_again(void *pattern, void *line, void *leg)
{
    (void)pattern;
    leg_tell(leg, FRAME_COMMANDS, 0, text_of(line));
}

uint32_t subscriptions_renew(const struct leg *leg)
{
    if (!leg->subscriptions)
        return 0;
    g_hash_table_foreach(leg->subscriptions, send_again, (void *)leg);
    return g_hash_table_size(leg->subscriptions);
}

static void uncount(void *pattern, void *line, void *context)
{
    (void)line;
    const struct leg *leg = context;
    leg->channel->router->subscription_count -= counts_here(leg, pattern);
}

void subscriptions_deinit(struct leg *leg)
{
    if (!leg->subscriptions)
        return;
    g_hash_table_foreach(leg->subscriptions, uncount, leg);
    g_clear_pointer(&leg->subscriptions, g_hash_table_unref);
}
