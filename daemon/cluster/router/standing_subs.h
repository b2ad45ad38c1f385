#pragma once

/* The SUBs that stand in one shard, kept for its next owner. */

#include "protocol/buffer.h"

#include <glib.h>

struct standing_subs {
    GHashTable *requests; /* by pattern; may be NULL */
    size_t *total;        /* the node's count */
    bool counts_prefixes; /* they are in every shard, and count once */
};

/* `message` is a SUB or an UNSUB that has succeeded. */
void standing_subs_apply(struct standing_subs *subscriptions, struct text message);
void standing_subs_deinit(struct standing_subs *subscriptions);

static inline size_t standing_subs_count(const struct standing_subs *subscriptions)
{
    return subscriptions->requests ? g_hash_table_size(subscriptions->requests) : 0;
}

/* Add each one's message. */
void standing_subs_write(const struct standing_subs *subscriptions, struct buffer *out);
