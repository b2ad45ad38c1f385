#pragma once

/* The syntax of the config file: lines to sections and keys. An INI library would not do: inih
 * splits long lines, cuts a value at " ;", joins indented lines and hides empty sections. */

#include "protocol/reply.h"

struct ini_entry {
    int line;
    struct text name;  /* the key, or all that stands between a section's brackets */
    struct text value; /* whole, without the quotes round it */
    bool is_section;
    bool is_quoted;
};

typedef bool ini_visitor(void *context, const struct ini_entry *entry, struct error *err);

/* Stops at the first failure, whose line is then in `line_number`; 0 for the whole file. */
bool ini_file_read(const char *path, ini_visitor *visit, void *context, int *line_number,
                   struct error *err);
