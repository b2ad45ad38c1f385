#include "bench/harness/results.h"

#define SUBJECT "delayqd"

static const struct {
    const char *pattern, *title;
    bool has_column;
} fields[] = {
    {SYNCING_PEERS, "best syncing peer", true},
    {LAZY_PEERS, "best lazy peer", true},
    {ALL_PEERS, "best peer", false},
};

static void add_figure(GString *out, double figure)
{
    size_t start = out->len;
    g_string_append_printf(out, figure < 100 ? "%.1f" : "%.0f", figure);
    for (size_t end = out->len; figure >= 100 && end > start + 3; end -= 3)
        g_string_insert_c(out, (gssize)end - 3, ',');
}

static bool has_figures(const struct cell *cell)
{
    return cell && !cell->failed;
}

static void add_row(GString *out, const struct result *result, const GPtrArray *columns,
                    bool compared)
{
    g_string_append_printf(out, "| %s | %s |", result->row->name, result->row->unit);
    for (guint i = 0; i < columns->len; i++) {
        const struct cell *cell = result_cell(result, columns->pdata[i]);
        g_string_append(out, cell && cell->failed ? " failed" : " ");
        if (has_figures(cell))
            add_figure(out, median_of(cell->figures));
        g_string_append(out, " |");
    }
    const struct cell *subject = result_cell(result, SUBJECT);
    for (size_t i = 0; compared && fields[i].has_column; i++) {
        const struct cell *best = result_best(result, fields[i].pattern);
        if (best && has_figures(subject))
            g_string_append_printf(out, " %.2fx", result_ratio(result, subject, best));
        g_string_append(out, " |");
    }
    g_string_append_c(out, '\n');
}

static void add_table(GString *out, struct result *const *results, size_t count)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    bool compared = false;
    for (size_t i = 0; i < count; i++) {
        for (guint k = 0; k < results[i]->cells->len; k++) {
            const char *column = ((struct cell *)results[i]->cells->pdata[k])->column;
            if (!g_ptr_array_find_with_equal_func(columns, column, g_str_equal, NULL))
                g_ptr_array_add(columns, (void *)column);
            compared |= g_pattern_match_simple(ALL_PEERS, column);
        }
    }
    g_string_append_printf(out, "## %s\n\n| work | unit |", results[0]->table);
    guint width = 0;
    for (; width < columns->len; width++)
        g_string_append_printf(out, " %s |", (const char *)columns->pdata[width]);
    for (size_t i = 0; compared && fields[i].has_column; i++, width++)
        g_string_append_printf(out, " against %s |", fields[i].title);
    g_string_append(out, "\n| --- | --- |");
    while (width--)
        g_string_append(out, " ---: |");
    g_string_append_c(out, '\n');
    for (size_t i = 0; i < count; i++)
        add_row(out, results[i], columns, compared);
    g_string_append_c(out, '\n');
}

static const char *title_of(const char *pattern)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (g_str_equal(fields[i].pattern, pattern))
            return fields[i].title;
    return pattern;
}

static void add_goal(GString *out, const struct result *result, const struct goal *goal)
{
    const struct row *row = result->row;
    const struct cell *cell = result_cell(result, goal->column ? goal->column : SUBJECT);
    const struct cell *other = goal->versus ? result_best(result, goal->versus) : NULL;
    g_string_append_printf(out, "| %s | ", row->name);
    if (goal->column)
        g_string_append_printf(out, "%s: ", goal->column);
    if (goal->versus) {
        g_string_append_printf(out, "%.3gx %s | ", goal->times, title_of(goal->versus));
    } else {
        g_string_append(out, row_advantage(row, 2, 1) > 1 ? "at least " : "at most ");
        add_figure(out, goal->bound);
        g_string_append_printf(out, " %s | ", row->unit);
    }

    bool met;
    if (!has_figures(cell) || (goal->versus && !other)) {
        g_string_append(out, "| not measured |\n");
        return;
    }
    if (other) {
        double ratio = result_ratio(result, cell, other);
        g_string_append_printf(out, "%.2fx %s", ratio, other->column);
        met = ratio >= goal->times;
    } else {
        add_figure(out, median_of(cell->figures));
        met = row_advantage(row, median_of(cell->figures), goal->bound) >= 1;
    }
    g_string_append(out, met ? " | met |\n" : " | **missed** |\n");
}

static void add_goals(GString *out, const GPtrArray *results, size_t first_row)
{
    g_autoptr(GString) lines = g_string_new("");
    for (size_t i = first_row; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        for (size_t k = 0; k < GOALS_MAX; k++)
            if (result->row->goals[k].versus || result->row->goals[k].bound > 0)
                add_goal(lines, result, &result->row->goals[k]);
    }
    if (lines->len)
        g_string_append_printf(
            out,
            "## Goals\n\n| work | goal | measured | verdict |\n| --- | --- | --- | --- |\n%s\n",
            lines->str);
}

static void add_list(GString *out, const char *title, const GPtrArray *lines)
{
    if (!lines->len)
        return;
    g_string_append_printf(out, "## %s\n\n", title);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(out, "- %s\n", (const char *)lines->pdata[i]);
    g_string_append_c(out, '\n');
}

char *report_tables(const struct report *report, size_t first_row)
{
    GString *out = g_string_new("");
    struct result *const *results = (struct result *const *)report->results->pdata;
    for (size_t first = first_row, end = first; first < report->results->len; first = end) {
        while (end < report->results->len &&
               g_str_equal(results[end]->table, results[first]->table))
            end++;
        add_table(out, results + first, end - first);
    }
    add_goals(out, report->results, first_row);
    return g_string_free(out, false);
}

char *report_markdown(const struct report *report)
{
    g_autofree char *tables = report_tables(report, 0);
    GString *out = g_string_new(tables);
    add_list(out, "Failures", report->failures);
    add_list(out, "Versions and settings", report->notes);
    return g_string_free(out, false);
}
