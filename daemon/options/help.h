#pragma once

#include "daemon/options/table.h"

/* A row's help, then its limits and whether it repeats, as whole sentences. */
void help_describe(struct buffer *out, const struct option_row *row);

/* Add `text` as lines that start with `margin` and fit a terminal. */
void help_wrap(struct buffer *out, const char *margin, struct text text);

/* All of --help. */
void help_write(struct buffer *out);
