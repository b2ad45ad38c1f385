#include "bench/harness/results.h"

#include <math.h>

static void free_cell(void *cell)
{
    g_array_unref(((struct cell *)cell)->figures);
    g_free(cell);
}

static void free_result(void *result)
{
    g_ptr_array_unref(((struct result *)result)->cells);
    g_free(result);
}

struct report *report_create(void)
{
    struct report *report = g_new(struct report, 1);
    *report = (struct report){g_ptr_array_new_with_free_func(free_result),
                              g_ptr_array_new_with_free_func(g_free),
                              g_ptr_array_new_with_free_func(g_free)};
    return report;
}

void report_destroy(struct report *report)
{
    g_ptr_array_unref(report->results);
    g_ptr_array_unref(report->failures);
    g_ptr_array_unref(report->notes);
    g_free(report);
}

struct cell *result_cell(const struct result *result, const char *column)
{
    for (guint i = 0; i < result->cells->len; i++) {
        struct cell *cell = result->cells->pdata[i];
        if (g_str_equal(cell->column, column))
            return cell;
    }
    return NULL;
}

static struct result *result_for(struct report *report, const char *table, const struct row *row)
{
    for (guint i = 0; i < report->results->len; i++)
        if (((struct result *)report->results->pdata[i])->row == row)
            return report->results->pdata[i];
    struct result *result = g_new(struct result, 1);
    *result = (struct result){table, row, g_ptr_array_new_with_free_func(free_cell)};
    g_ptr_array_add(report->results, result);
    return result;
}

static struct cell *cell_for(struct result *result, const char *column)
{
    struct cell *cell = result_cell(result, column);
    if (cell)
        return cell;
    cell = g_new(struct cell, 1);
    *cell = (struct cell){.column = column, .figures = g_array_new(false, false, sizeof(double))};
    g_ptr_array_add(result->cells, cell);
    return cell;
}

void report_figure(struct report *report, const char *table, const struct row *row,
                   const char *column, double figure)
{
    g_array_append_val(cell_for(result_for(report, table, row), column)->figures, figure);
}

static void add_line_once(GPtrArray *lines, char *line)
{
    if (g_ptr_array_find_with_equal_func(lines, g_strdelimit(line, "\r\n", ' '), g_str_equal, NULL))
        g_free(line);
    else
        g_ptr_array_add(lines, line);
}

void report_failure(struct report *report, const char *table, const struct row *row,
                    const char *column, const char *cause)
{
    cell_for(result_for(report, table, row), column)->failed = true;
    add_line_once(report->failures, g_strdup_printf("%s: %s", column, cause));
}

void report_note(struct report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line_once(report->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

size_t report_row_count(const struct report *report)
{
    return report->results->len;
}

bool report_has_failures(const struct report *report)
{
    return report->failures->len > 0;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile_of(const GArray *values, double share)
{
    g_autofree double *sorted = g_memdup2(values->data, values->len * sizeof(double));
    qsort(sorted, values->len, sizeof *sorted, ascending);
    double place = share * (values->len - 1);
    return (sorted[(size_t)floor(place)] + sorted[(size_t)ceil(place)]) / 2;
}

double median_of(const GArray *values)
{
    return quantile_of(values, 0.5);
}

double row_advantage(const struct row *row, double figure, double other)
{
    return g_str_equal(row->unit, "/s") ? figure / other : other / figure;
}

const struct cell *result_best(const struct result *result, const char *pattern)
{
    const struct cell *best = NULL;
    for (guint i = 0; i < result->cells->len; i++) {
        const struct cell *cell = result->cells->pdata[i];
        if (!g_pattern_match_simple(pattern, cell->column))
            continue;
        if (cell->failed)
            return NULL;
        if (!best ||
            row_advantage(result->row, median_of(cell->figures), median_of(best->figures)) > 1)
            best = cell;
    }
    return best;
}

double result_ratio(const struct result *result, const struct cell *cell, const struct cell *other)
{
    g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(double));
    for (guint run = 0; run < MIN(cell->figures->len, other->figures->len); run++) {
        double ratio = row_advantage(result->row, g_array_index(cell->figures, double, run),
                                     g_array_index(other->figures, double, run));
        g_array_append_val(ratios, ratio);
    }
    return median_of(ratios);
}
