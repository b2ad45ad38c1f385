#pragma once

#include "protocol/text.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* Where an export goes. A file is private, and takes its name only once it is whole and on disk. */
struct destination {
    FILE *stream;
    const char *path; /* NULL for stdout */
    bool is_draft;
};

/* These three leave the cause of a failure in errno. */
bool destination_open(struct destination *destination, const char *path);
bool destination_write(struct destination *destination, struct text bytes);
bool destination_finish(struct destination *destination);

/* Give up on one that is open. An older file of that name stays as it was. */
void destination_abandon(struct destination *destination);
