#pragma once

/* A replica's insides, for replica.c and storage.c. */

#include "daemon/cluster/shards/replica.h"

struct replica {
    struct storage storage;
    struct replica_setup setup;
    struct engine_setup engine_setup;
    struct shard_log log;
    GThread *thread;
    struct append append;
    struct history_table history;

    GMutex lock;
    GCond changed;
    struct assignment assignment;
    bool has_new_assignment, is_quitting;
    _Atomic(struct engine *) offered;
    bool releases_shard;
    GQueue tasks;
    GQueue calls; /* that the pool has; it runs the first */

    finished_tasks finished;
    atomic_bool found_loss;

    /* The thread's own, but that the writer adds to the cache and the loop reads the claim. */
    struct cache cache;
    struct claim claim;
    int64_t confirmed_head; /* when we last gave the shard up */
    char logged_error[ERROR_BYTES_MAX];
};

/* storage.c: all of the storage but its replay. */
void storage_init(struct replica *replica);
void storage_perform(struct replica *replica, struct storage_task *task);
