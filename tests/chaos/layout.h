#pragma once

/* The cluster that is put through the faults, and its queues. */

enum { CHAOS_NODES = 3, CHAOS_SHARDS = 6, LEASE_MS = 600 };

/* Each shard has one queue of each kind. */
enum queue_kind { QUEUE_ORDERED, QUEUE_SHARED, QUEUE_HOOKED, QUEUE_KINDS };

#define SHARED_QUEUES "shared"

/* The name is interned. */
const char *queue_in_shard(enum queue_kind kind, long shard);
