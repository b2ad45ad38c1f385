#pragma once

/* Sources are read from the strongest to the weakest, since flags and variables name the file. */

#include "daemon/options/value.h"

struct layers {
    struct options *options;
    /* Takes the values that a stronger source has beaten, so that they are checked all the same. */
    struct options beaten;
    bool given[OPTION_ROWS_MAX];
    enum spelling given_as[OPTION_ROWS_MAX];
};

/* `row` is one of daemon_rows. A list belongs wholly to the strongest source that gives it. */
static inline bool layers_store(struct layers *layers, const struct option_row *row,
                                struct text value, enum spelling source, struct error *err)
{
    ptrdiff_t index = row - daemon_rows;
    if (!layers->given[index])
        layers->given_as[index] = source;
    layers->given[index] = true;
    struct options *target = layers->given_as[index] == source ? layers->options : &layers->beaten;
    return option_store(row, target, value, source, err);
}
