/* `SUB name*` has one prefetch for all shards. A seat that has a job asks for a slot, seats are
 * served in turn, and each gives back the slots that it does not use or whose lease has ended. */

#include "daemon/cluster/router/internal.h"

enum { WILDCARDS_MAX = 1024 }; /* of one connection */

struct wildcard {
    struct list in_stirred;
    char *pattern;
    uint32_t prefetch; /* 0 after UNSUB */
    uint32_t lent;
    GQueue wanting; /* of legs */
    uint32_t lent_by_shard[];
};

static void destroy(void *memory)
{
    struct wildcard *wildcard = memory;
    list_remove(&wildcard->in_stirred);
    g_queue_clear(&wildcard->wanting);
    g_free(wildcard->pattern);
    g_free(wildcard);
}

static struct wildcard *find(const struct channel *channel, struct text pattern)
{
    g_autofree char *key = g_strndup(pattern.data, pattern.size);
    return channel->wildcards ? g_hash_table_lookup(channel->wildcards, key) : NULL;
}

static void stir(struct channel *channel, struct wildcard *wildcard)
{
    list_join(&channel->stirred_wildcards, &wildcard->in_stirred);
    channel_wake(channel);
}

bool wildcards_subscribe(struct channel *channel, struct text pattern, uint32_t prefetch,
                         struct refusal *refusal)
{
    if (!channel->wildcards)
        channel->wildcards = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy);
    struct wildcard *wildcard = find(channel, pattern);
    if (!wildcard) {
        if (g_hash_table_size(channel->wildcards) >= WILDCARDS_MAX)
            return refuse(refusal, ERROR_FULL,
                          "a connection can subscribe to %d prefixes; use shorter ones",
                          WILDCARDS_MAX);
        wildcard = g_malloc0(sizeof *wildcard + channel->router->shard_count * sizeof(uint32_t));
        wildcard->pattern = g_strndup(pattern.data, pattern.size);
        g_hash_table_insert(channel->wildcards, wildcard->pattern, wildcard);
    }
    wildcard->prefetch = prefetch;
    stir(channel, wildcard);
    return true;
}

void wildcards_unsubscribe(struct channel *channel, struct text pattern)
{
    struct wildcard *wildcard = find(channel, pattern);
    if (wildcard) {
        wildcard->prefetch = 0;
        stir(channel, wildcard);
    }
}

void wildcards_want(struct leg *leg, struct text pattern)
{
    struct wildcard *wildcard = find(leg->channel, pattern);
    if (wildcard && !g_queue_find(&wildcard->wanting, leg)) {
        g_queue_push_tail(&wildcard->wanting, leg);
        stir(leg->channel, wildcard);
    }
}

static void take_back(struct wildcard *wildcard, struct leg *leg, uint64_t slots)
{
    uint32_t count = (uint32_t)MIN(slots, wildcard->lent_by_shard[leg->shard]);
    wildcard->lent_by_shard[leg->shard] -= count;
    wildcard->lent -= count;
    stir(leg->channel, wildcard);
}

void wildcards_take_back(struct leg *leg, struct text pattern, uint64_t slots)
{
    struct wildcard *wildcard = find(leg->channel, pattern);
    if (wildcard)
        take_back(wildcard, leg, slots);
}

static void forget(void *pattern, void *wildcard, void *leg)
{
    (void)pattern;
    g_queue_remove(&((struct wildcard *)wildcard)->wanting, leg);
    take_back(wildcard, leg, UINT64_MAX);
}

void wildcards_forget(struct leg *leg)
{
    if (leg->channel->wildcards)
        g_hash_table_foreach(leg->channel->wildcards, forget, leg);
}

void wildcards_lend(struct channel *channel)
{
    for (struct list *node; (node = list_pop(&channel->stirred_wildcards));) {
        struct wildcard *wildcard = OWNER(node, struct wildcard, in_stirred);
        while (wildcard->lent < wildcard->prefetch && wildcard->wanting.length) {
            uint32_t share =
                MAX(1, (wildcard->prefetch - wildcard->lent) / wildcard->wanting.length);
            struct leg *leg = g_queue_pop_head(&wildcard->wanting);
            wildcard->lent += share;
            wildcard->lent_by_shard[leg->shard] += share;
            leg_tell(leg, FRAME_LEND, share, text_of(wildcard->pattern));
        }
        if (!wildcard->prefetch && !wildcard->lent)
            g_hash_table_remove(channel->wildcards, wildcard->pattern);
    }
}

void wildcards_deinit(struct channel *channel)
{
    g_clear_pointer(&channel->wildcards, g_hash_table_unref);
}
