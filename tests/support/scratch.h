#pragma once

#include "protocol/text.h"

/* A new empty folder. It and its name last until the test program ends, however its tests end. */
const char *scratch_folder(void);

/* The path of `name` in `folder`, which need not be freed. */
const char *scratch_path(const char *folder, const char *name);

/* A new file in a new folder. */
const char *scratch_file(const char *name, struct text contents);

/* Print this file's end when the test program ends, unless it has been removed by then. */
void scratch_show_if_left(const char *path);

/* A whole file, with a terminator added. Release it with g_free. `size` may be NULL. */
char *file_contents(const char *path, size_t *size);

/* Remove a file, or a folder with all that it holds. */
void remove_tree(const char *path);
