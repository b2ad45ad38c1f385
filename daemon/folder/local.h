#pragma once

/* The storage that keeps a journal in a data folder on this machine. */

#include "daemon/folder/folder.h"
#include "daemon/folder/workers.h"

struct local_storage {
    struct storage storage;
    struct folder folder;
    struct workers *workers;
};

bool local_storage_init(struct local_storage *local, const char *path, struct refusal *refusal);
void local_storage_deinit(struct local_storage *local);
