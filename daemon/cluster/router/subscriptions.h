#pragma once

/* The SUBs that stand in one shard, kept for its next owner. */

#include "protocol/buffer.h"

#include <glib.h>

struct subscriptions {
    GHashTable *requests; /* by pattern; may be NULL */
    size_t *total;        /* the node's count */
    bool counts_prefixes; /* they are in every shard, and count once */
};

/* `message` is a SUB or an UNSUB that has succeeded. */
void subscriptions_apply(struct subscriptions *subscriptions, struct text message);
void subscriptions_deinit(struct subscriptions *subscriptions);

static inline size_t subscriptions_count(const struct subscriptions *subscriptions)
{
    return subscriptions->requests ? g_hash_table_size(subscriptions->requests) : 0;
}

/* Add each one's message. */
void subscriptions_write(const struct subscriptions *subscriptions, struct buffer *out);
