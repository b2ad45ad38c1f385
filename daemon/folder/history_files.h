#pragma once

/* History's files in a data folder. */

#include "daemon/folder/folder.h"
#include "daemon/history/files.h"

#define HISTORY_DRAFT_NAME "history.tmp"

struct folder_history {
    struct history_files files;
    const struct folder *folder;
};

struct folder_history folder_history_of(const struct folder *folder);
