#pragma once

/* What a report holds, and the arithmetic on it. */

#include "bench/harness/report.h"

struct cell {
    const char *column;
    GArray *figures; /* of double, one for each run */
    bool failed;
};

struct result {
    const char *table;
    const struct row *row;
    GPtrArray *cells;
};

struct report {
    GPtrArray *results, *failures, *notes;
};

/* NULL if that column did not run. */
struct cell *result_cell(const struct result *result, const char *column);

/* How many times better one figure is than another. */
double row_advantage(const struct row *row, double figure, double other);

/* The best of the columns that match. NULL if none ran, or if one failed and so might have won. */
const struct cell *result_best(const struct result *result, const char *pattern);

/* The median of each run's advantage. */
double result_ratio(const struct result *result, const struct cell *cell, const struct cell *other);
