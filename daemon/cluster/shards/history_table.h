#pragma once

/* A shard's history as rows of delayq_history. Row 0 holds the epoch that may change the others. */

#include "daemon/cluster/database/database.h"
#include "daemon/history/files.h"

struct history_table {
    struct history_files files;
    struct database *database;
    uint32_t shard;
    int64_t epoch; /* of the claim; set before any call */
    bool has_failed;
};

struct history_table history_table_of(struct database *database, uint32_t shard);
