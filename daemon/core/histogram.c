#include "daemon/core/histogram.h"

#include "protocol/limits.h"

enum { STEP_BITS = 3, STEPS = 1 << STEP_BITS };

static int bucket_of(int64_t duration_us)
{
    if (duration_us < STEPS)
        return duration_us < 0 ? 0 : (int)duration_us;
    int shift = 63 - __builtin_clzll((uint64_t)duration_us) - STEP_BITS;
    int bucket = shift * STEPS + (int)(duration_us >> shift);
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

static int64_t bucket_top(int bucket)
{
    if (bucket < STEPS)
        return bucket;
    return ((int64_t)(bucket % STEPS + STEPS + 1) << (bucket / STEPS - 1)) - 1;
}

void histogram_add(struct histogram *histogram, int64_t now_us, int64_t duration_us)
{
    int64_t minutes = now_us / (60 * US_PER_S) - histogram->minute;
    if (minutes > 0) {
        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            histogram->weights[bucket] = minutes < 32 ? histogram->weights[bucket] >> minutes : 0;
        histogram->minute += minutes;
    }
    histogram->weights[bucket_of(duration_us)]++;
}

int64_t histogram_quantile(const struct histogram *histogram, uint32_t thousandths)
{
    uint64_t total = 0;
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        total += histogram->weights[bucket];
    uint64_t seen = 0;
    for (int bucket = 0; total && bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->weights[bucket];
        if (seen * 1000 >= total * thousandths)
            return bucket_top(bucket);
    }
    return 0;
}
