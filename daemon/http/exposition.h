#pragma once

/* STATS in Prometheus's text format. */

#include "protocol/stats.h"

/* The format wants a family's samples together, and they come queue by queue. Zero it to start. */
struct exposition {
    struct buffer families[STAT_COUNT];
};

/* Those of the whole daemon if `queue` is empty. */
void exposition_add(struct exposition *exposition, const struct stats *stats, struct text queue);
/* Move all that it has to `out`. */
void exposition_write(struct exposition *exposition, struct buffer *out);
void exposition_deinit(struct exposition *exposition);
