#pragma once

/* The syntax of the config file: lines to sections and keys, through inih. */

#include "protocol/reply.h"

struct ini_entry {
    int line;
    struct text name;  /* the key, or all that stands between a section's brackets */
    struct text value; /* whole, without the quotes round it */
    bool is_section;
    bool is_quoted;
};

typedef bool ini_visitor(void *context, const struct ini_entry *entry, struct error *err);

/* Stops at the first failure, whose line is then in `line`: 0 if it concerns the whole file. */
bool ini_file_read(const char *path, ini_visitor *visit, void *context, int *line,
                   struct error *err);
