#pragma once

#include "client/cli/output/output.h"

enum { TABLE_COLUMNS_MAX = 12 };

/* Rows of cells: aligned for people, and parted by tabs for programs. Cells are escaped. */
struct table {
    enum format format;
    const char *alignment; /* 'l' or 'r' for each column */
    size_t width_max;      /* of a row, beyond which it is cut; 0 for none */
    struct buffer cells, texts;
    size_t cell_count, widths[TABLE_COLUMNS_MAX];
};

/* One for each column. Only people get them. */
void table_add_headings(struct table *table, const char *const *headings);

void table_add(struct table *table, enum style style, struct text text);
void table_add_string(struct table *table, const char *string);

/* `style` applies unless the count is 0. */
void table_add_count(struct table *table, enum style style, int64_t count);

/* Move the rows to `out`. The table can take more, and its columns never narrow. */
void table_flush(struct table *table, struct buffer *out);
void table_print(struct table *table);
