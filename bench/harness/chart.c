#include "bench/harness/chart.h"

#include <math.h>

enum {
    WIDTH = 900,
    TOP = 64,
    LEFT = 64,
    RIGHT = 32,
    X_AXIS_HEIGHT = 72,
    LEGEND_COLUMNS = 4,
    LEGEND_COLUMN_WIDTH = 205,
    LEGEND_ROW_HEIGHT = 22,
};

#define INK "#777e87"

static const struct {
    const char *pattern, *attributes;
} styles[] = {
    {"delayqd*", "color='#2f81f7' stroke-width='3.5'"},
    {"redis*", "color='#e5534b' stroke-width='2'"},
    {"valkey*", "color='#a371f7' stroke-width='2'"},
    {"beanstalkd*", "color='#2ea043' stroke-width='2'"},
    {"floor", "color='#8b949e' stroke-width='2'"},
    {"*", "color='#bf8700' stroke-width='2'"},
};

/* Powers of ten, and where on the page they fall. */
struct axis {
    int low, high;
    double start, end;
};

static void cover(struct axis *axis, double value)
{
    axis->low = MIN(axis->low, (int)floor(log10(value)));
    axis->high = MAX(axis->high, MAX((int)ceil(log10(value)), axis->low + 1));
}

static double place(const struct axis *axis, double exponent)
{
    return axis->start +
           (exponent - axis->low) / (axis->high - axis->low) * (axis->end - axis->start);
}

static void add_text(GString *out, double x, double y, const char *attributes, const char *text)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    g_string_append_printf(out, "<text x='%.0f' y='%.0f' %s>%s</text>\n", x, y, attributes,
                           escaped);
}

static void open_style(GString *out, const char *name)
{
    size_t i = 0;
    while (!g_pattern_match_simple(styles[i].pattern, name))
        i++;
    const char *dashes = strstr(name, "polled") ? "2 4" : strstr(name, "lazy") ? "8 4" : "none";
    g_string_append_printf(out, "<g %s stroke='currentColor' stroke-dasharray='%s' fill='none'>",
                           styles[i].attributes, dashes);
}

static void add_line(GString *out, const struct line *line, const struct axis *x,
                     const struct axis *y, bool marks_points)
{
    g_autoptr(GString) path = g_string_new("");
    open_style(out, line->name);
    for (guint i = 0; i < line->points->len; i++) {
        struct point point = g_array_index(line->points, struct point, i);
        point = (struct point){place(x, log10(point.x)), place(y, log10(point.y))};
        g_string_append_printf(path, " %.1f,%.1f", point.x, point.y);
        if (marks_points)
            g_string_append_printf(
                out, "<circle cx='%.1f' cy='%.1f' r='4' stroke='none' fill='currentColor'/>",
                point.x, point.y);
    }
    g_string_append_printf(out, "<polyline stroke-linejoin='round' points='%s'/></g>\n", path->str);
}

static void add_grid(GString *out, const struct panel *panel, const struct axis *x,
                     const struct axis *y)
{
    g_autoptr(GString) path = g_string_new("");
    for (int exponent = x->low; exponent <= x->high; exponent++) {
        g_autofree char *label = panel->x_label(exponent);
        add_text(out, place(x, exponent), y->start + 18, "text-anchor='middle'", label);
        g_string_append_printf(path, "M%.0f %.0fV%.0f", place(x, exponent), y->start, y->end);
    }
    for (int exponent = y->low; exponent <= y->high; exponent++) {
        g_autofree char *label = panel->y_label(exponent);
        add_text(out, x->start - 8, place(y, exponent) + 4, "text-anchor='end'", label);
        g_string_append_printf(path, "M%.0f %.0fH%.0f", x->start, place(y, exponent), x->end);
    }
    g_string_append_printf(out, "<path stroke='" INK "' opacity='0.3' d='%s'/>\n", path->str);
    add_text(out, x->start, y->end - 12, "font-weight='bold'", panel->title);
    add_text(out, (x->start + x->end) / 2, y->start + 40, "text-anchor='middle'", panel->x_title);
}

static void add_panel(GString *out, const struct panel *panel, double left, double width,
                      int height)
{
    struct axis x = {INT_MAX, INT_MIN, left + LEFT, left + width - RIGHT};
    struct axis y = {INT_MAX, INT_MIN, TOP + height, TOP};
    for (guint i = 0; i < panel->lines->len; i++) {
        const GArray *points = ((const struct line *)panel->lines->pdata[i])->points;
        for (guint k = 0; k < points->len; k++) {
            cover(&x, g_array_index(points, struct point, k).x);
            cover(&y, g_array_index(points, struct point, k).y);
        }
    }
    if (x.low > x.high)
        return;
    add_grid(out, panel, &x, &y);
    for (guint i = 0; i < panel->lines->len; i++)
        add_line(out, panel->lines->pdata[i], &x, &y, panel->marks_points);
}

/* Returns the height of the page. */
static int add_legend(GString *out, const struct panel *panels, size_t count, int top)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    int y = top;
    for (const struct panel *panel = panels; panel < panels + count; panel++) {
        for (guint i = 0; i < panel->lines->len; i++) {
            char *name = ((const struct line *)panel->lines->pdata[i])->name;
            int entry = (int)g_hash_table_size(names);
            if (!g_hash_table_add(names, name))
                continue;
            int x = LEFT + entry % LEGEND_COLUMNS * LEGEND_COLUMN_WIDTH;
            y = top + entry / LEGEND_COLUMNS * LEGEND_ROW_HEIGHT;
            open_style(out, name);
            g_string_append_printf(out, "<path d='M%d %dh32'/></g>", x, y - 4);
            add_text(out, x + 40, y, "", name);
        }
    }
    return y + LEGEND_ROW_HEIGHT;
}

char *chart_svg(const char *title, const struct panel *panels, size_t count, int panel_height)
{
    g_autoptr(GString) body = g_string_new("");
    add_text(body, LEFT, 24, "font-size='16' font-weight='bold'", title);
    double width = WIDTH / (double)count;
    for (size_t i = 0; i < count; i++)
        add_panel(body, &panels[i], (double)i * width, width, panel_height);
    int height = add_legend(body, panels, count, TOP + panel_height + X_AXIS_HEIGHT);
    return g_strdup_printf(
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
        "font-family='sans-serif' font-size='13' fill='" INK "'>\n%s</svg>\n",
        WIDTH, height, WIDTH, height, body->str);
}
