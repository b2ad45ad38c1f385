#pragma once

#include <stdint.h>

enum { HISTOGRAM_BUCKETS = 8 * 40 };

/* Recent durations, to within an eighth. A sample's weight halves for each minute that passes
 * before a later one. Zeroed, it is empty. */
struct histogram {
    int64_t minute;
    uint32_t weights[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, int64_t now_us, int64_t duration_us);

/* The upper bound of the duration that this many thousandths stay within; 0 with no samples. */
int64_t histogram_quantile(const struct histogram *histogram, uint32_t thousandths);
