#pragma once

/* The storage that keeps a journal in a data folder on this machine. */

#include "daemon/folder/folder.h"
#include "daemon/folder/workers.h"

struct local_storage {
    struct storage storage;
    struct folder *folder;
    struct workers *workers;
    /* While this is set, a small write is left in `kept` and not handed to a thread. */
    bool keeps_writes;
    struct storage_task *kept;
    int64_t write_us; /* how long a small one has lately taken */
};

/* Borrows the open folder. Deinit either way. */
bool local_storage_init(struct local_storage *local, struct folder *folder, uint64_t bytes_max,
                        struct error *err);
void local_storage_deinit(struct local_storage *local);
