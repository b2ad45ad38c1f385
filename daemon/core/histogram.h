#pragma once

#include "daemon/core/memory.h"

#include <stdint.h>

enum { HISTOGRAM_STEP_BITS = 3, HISTOGRAM_BUCKETS = 40 << HISTOGRAM_STEP_BITS };

static inline int histogram_bucket_of(int64_t duration_us)
{
    if (duration_us < 1 << HISTOGRAM_STEP_BITS)
        return duration_us < 0 ? 0 : (int)duration_us;
    int shift = 63 - __builtin_clzll((uint64_t)duration_us) - HISTOGRAM_STEP_BITS;
    int bucket = (shift << HISTOGRAM_STEP_BITS) + (int)(duration_us >> shift);
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

int64_t histogram_bucket_top(int bucket);

/* The place by which so many thousandths of the weight have been seen; -1 if there is none. */
int histogram_rank(const uint32_t *weights, int count, uint32_t thousandths);

/* Recent durations, to within an eighth. A sample's weight halves for each minute that passes
 * before a later one. NULL is an empty one. Release it with free. */
struct histogram;

void histogram_add(struct histogram **histogram, struct memory *memory, int64_t now_us,
                   int64_t duration_us);

/* The upper bound of the duration that this many thousandths stay within; 0 with no samples. */
int64_t histogram_quantile(const struct histogram *histogram, uint32_t thousandths);
