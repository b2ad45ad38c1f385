#pragma once

/* How the fields of STATS appear in Prometheus's text format. */

#include "protocol/buffer.h"

#include <jansson.h>

enum { SERIES_MAX = 48 };

struct series {
    const char *field; /* of STATS */
    const char *name;  /* after delayq_ or delayq_queue_; a counter's ends in _total */
    const char *label; /* may be NULL */
    double divisor;    /* gives Prometheus's base unit */
    const char *help;  /* NULL on a row that goes on with the family of the row before */
};

/* Up to the first with no field. */
extern const struct series series_table[];

/* The format wants a family's samples together, and they come queue by queue. Zero it to start. */
struct exposition {
    struct buffer families[SERIES_MAX];
};

/* Add a STATS reply: that of the whole daemon if `queue` is NULL. */
void exposition_add(struct exposition *exposition, const json_t *stats, const char *queue);
void exposition_deinit(struct exposition *exposition);
