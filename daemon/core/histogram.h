#pragma once

#include "daemon/core/memory.h"

#include <stdint.h>

/* Recent durations, to within an eighth. A sample's weight halves for each minute that passes
 * before a later one. NULL is an empty one. Release it with free. */
struct histogram;

void histogram_add(struct histogram **histogram, struct memory *memory, int64_t now_us,
                   int64_t duration_us);

/* The upper bound of the duration that this many thousandths stay within; 0 with no samples. */
int64_t histogram_quantile(const struct histogram *histogram, uint32_t thousandths);
