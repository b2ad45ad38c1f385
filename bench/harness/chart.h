#pragma once

/* Panels of lines on logarithmic axes, side by side over one legend. There is no background, and
 * all colours are middle tones, so that it reads on light and dark pages alike. */

#include <glib.h>
#include <stdbool.h>

struct point {
    double x, y; /* above 0 */
};

/* The first word of the name chooses the colour, and the rest the dashes. */
struct line {
    char *name;
    GArray *points;
};

struct panel {
    const char *title, *x_title;
    /* The text for a power of ten, to be freed. */
    char *(*x_label)(int exponent), *(*y_label)(int exponent);
    const GPtrArray *lines;
    bool marks_points;
};

/* At least one panel must have a point. The caller frees it. */
char *chart_svg(const char *title, const struct panel *panels, size_t count, int panel_height);
