#include "bench/harness/plots.h"

#include "bench/harness/chart.h"
#include "bench/harness/report.h"

#include <errno.h>
#include <math.h>

enum { NINES_MAX = 4, POINTS_PER_NINE = 24, LATENESS_HEIGHT = 360, COST_HEIGHT = 240 };

struct plots {
    GPtrArray *samples; /* lines whose points are int64_t, until they are drawn */
    GPtrArray *costs[COST_COUNT];
};

static void free_line(void *argument)
{
    struct line *line = argument;
    g_free(line->name);
    g_array_unref(line->points);
    g_free(line);
}

struct plots *plots_create(void)
{
    struct plots *plots = g_new(struct plots, 1);
    plots->samples = g_ptr_array_new_with_free_func(free_line);
    for (size_t i = 0; i < COST_COUNT; i++)
        plots->costs[i] = g_ptr_array_new_with_free_func(free_line);
    return plots;
}

void plots_destroy(struct plots *plots)
{
    g_ptr_array_unref(plots->samples);
    for (size_t i = 0; i < COST_COUNT; i++)
        g_ptr_array_unref(plots->costs[i]);
    g_free(plots);
}

static GArray *points_of(GPtrArray *lines, const char *name, guint point_bytes)
{
    for (guint i = 0; i < lines->len; i++)
        if (g_str_equal(((struct line *)lines->pdata[i])->name, name))
            return ((struct line *)lines->pdata[i])->points;
    struct line *line = g_new(struct line, 1);
    *line = (struct line){g_strdup(name), g_array_new(false, false, point_bytes)};
    g_ptr_array_add(lines, line);
    return line->points;
}

GArray *plots_lateness(struct plots *plots, const char *name)
{
    return points_of(plots->samples, name, sizeof(int64_t));
}

static void add_point(GPtrArray *lines, const char *name, struct point point)
{
    if (point.y > 0)
        g_array_append_val(points_of(lines, name, sizeof point), point);
}

void plots_cost(struct plots *plots, enum cost_kind cost, const char *name, uint64_t jobs,
                double value)
{
    add_point(plots->costs[cost], name, (struct point){(double)jobs, value});
}

static char *in_thousands(int exponent, const char *const units[static 4])
{
    int step = CLAMP(exponent / 3, 0, 3);
    return g_strdup_printf("%g%s", pow(10, exponent - 3 * step), units[step]);
}

static char *label_jobs(int exponent)
{
    return in_thousands(exponent, (const char *[]){"", "k", "M", "G"});
}

static char *label_bytes(int exponent)
{
    return in_thousands(exponent, (const char *[]){" B", " KB", " MB", " GB"});
}

static char *label_us(int exponent)
{
    return in_thousands(exponent, (const char *[]){" µs", " ms", " s", ",000 s"});
}

static char *label_ms(int exponent)
{
    return label_us(exponent + 3);
}

static char *label_nines(int exponent)
{
    return g_strdup_printf("%g%%", 100 - pow(10, 2 - exponent));
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* At x, one job in x is later than y. The line ends where the samples do. */
static void add_distribution(GPtrArray *lines, const struct line *samples)
{
    GArray *sorted = samples->points;
    g_array_sort(sorted, ascending);
    for (int step = 0; step <= NINES_MAX * POINTS_PER_NINE; step++) {
        double one_in = pow(10, (double)step / POINTS_PER_NINE);
        if (one_in > sorted->len)
            break;
        int64_t late_us =
            g_array_index(sorted, int64_t, sorted->len - (guint)(sorted->len / one_in));
        add_point(lines, samples->name, (struct point){one_in, (double)MAX(late_us, 1)});
    }
}

static bool write_chart(const char *folder, const char *file, char *svg, GError **error)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    bool written = g_file_set_contents(path, svg, -1, error);
    g_free(svg);
    return written;
}

static bool write_lateness(const struct plots *plots, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(free_line);
    for (guint i = 0; i < plots->samples->len; i++)
        add_distribution(lines, plots->samples->pdata[i]);
    const struct panel panel = {"from the due time until the client has the job",
                                "share of the jobs", label_nines, label_us, .lines = lines};
    return !lines->len ||
           write_chart(folder, "lateness.svg",
                       chart_svg("Lateness, with 10,000 jobs due a second (lower is better)",
                                 &panel, 1, LATENESS_HEIGHT),
                       error);
}

/* Several runs at one size make one point, at their median. */
static void merge_runs(void *argument, G_GNUC_UNUSED void *context)
{
    GArray *points = ((struct line *)argument)->points;
    for (guint first = 0; first < points->len; first++) {
        struct point *run = &g_array_index(points, struct point, first);
        g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
        while (first + values->len < points->len && run[values->len].x == run->x)
            g_array_append_val(values, run[values->len].y);
        run->y = median_of(values);
        g_array_remove_range(points, first + 1, values->len - 1);
    }
}

static bool write_cost(const struct plots *plots, const char *folder, GError **error)
{
    struct panel panels[COST_COUNT] = {
        [COST_PUT_US] = {"time per PUT, 8 x 256", .y_label = label_us},
        [COST_RAM_BYTES] = {"RAM", .y_label = label_bytes},
        [COST_RESTART_MS] = {"restart after kill -9", .y_label = label_ms},
    };
    bool has_lines = false;
    for (size_t i = 0; i < COST_COUNT; i++) {
        g_ptr_array_foreach(plots->costs[i], merge_runs, NULL);
        panels[i].x_title = "pending jobs";
        panels[i].x_label = label_jobs;
        panels[i].lines = plots->costs[i];
        panels[i].marks_points = true;
        has_lines |= plots->costs[i]->len > 0;
    }
    return !has_lines || write_chart(folder, "cost.svg",
                                     chart_svg("Cost against pending jobs (lower is better)",
                                               panels, COST_COUNT, COST_HEIGHT),
                                     error);
}

bool plots_write(const struct plots *plots, const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) == 0)
        return write_lateness(plots, folder, error) && write_cost(plots, folder, error);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot make %s: %s", folder,
                g_strerror(errno));
    return false;
}
