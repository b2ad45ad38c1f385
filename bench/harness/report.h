#pragma once

/* Gathers figures, and writes them as Markdown with their ratios and the verdict on each goal. */

#include <glib.h>
#include <stdbool.h>

enum { GOALS_MAX = 5 };

/* Patterns for the names of columns. */
#define SYNCING_PEERS "*-sync"
#define LAZY_PEERS "*-lazy"
#define ALL_PEERS "*-*"

/* Either to be `times` as good as the best of the columns `versus`, or to reach `bound`. */
struct goal {
    const char *versus;
    double times;
    double bound;
    const char *column; /* whose goal it is; NULL for delayqd */
};

/* With the unit "/s" more is better; with any other, less. */
struct row {
    const char *name, *unit;
    struct goal goals[GOALS_MAX];
};

struct report *report_create(void);
void report_destroy(struct report *report);

/* Add the figure of one more run. The table's title, the row and the column's name are borrowed. */
void report_figure(struct report *report, const char *table, const struct row *row,
                   const char *column, double figure);

/* Void all of this cell's figures. The same cause is listed once for each column. */
void report_failure(struct report *report, const char *table, const struct row *row,
                    const char *column, const char *cause);

/* A line on versions and settings. Repeats are dropped. */
void report_note(struct report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);

size_t report_row_count(const struct report *report);
bool report_has_failures(const struct report *report);

/* The caller frees it. */
char *report_markdown(const struct report *report);

/* Only the tables and goals, from the row with this number on. The caller frees it. */
char *report_tables(const struct report *report, size_t first_row);

/* Of at least one value. */
double median_of(const GArray *values);
double quantile_of(const GArray *values, double share);
