#pragma once

/* The thread that appends. All the batches that wait, of whatever shards, share one commit. */

#include "daemon/cluster/database/database.h"
#include "daemon/cluster/shards/cache.h"
#include "daemon/core/list.h"

struct writer;

/* A shard's one batch under way. */
struct append {
    struct list in_writer;
    uint32_t shard;
    int64_t epoch, stamp;
    struct cache *cache;
    struct storage_task *task;
    /* On the writer's thread. The task's error is ESTALE if the shard has a new epoch, and
     * ETIMEDOUT if the outcome could not be learned. */
    void (*finish)(struct append *append);

    /* The writer's own. */
    bool is_in_flight;
    int64_t started_us;
};

/* `notify_fd` is an eventfd, signalled after each commit. */
struct writer *writer_create(struct database_target *database, int notify_fd);
void writer_destroy(struct writer *writer);

/* It is sent after the next flush. */
void writer_add(struct writer *writer, struct append *append);
void writer_flush(struct writer *writer);

/* Wait until the writer is not using it, and will not. It may still reach the log. */
void writer_withdraw(struct writer *writer, struct append *append);
