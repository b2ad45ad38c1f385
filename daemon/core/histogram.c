#include "daemon/core/histogram.h"

#include "protocol/limits.h"

#include <stdlib.h>
#include <sys/param.h>

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

/* Every queue has one, so it holds only the stretch of buckets that its samples have reached. */
struct histogram {
    int64_t minute;
    int first, count;
    uint32_t weights[];
};

int64_t histogram_bucket_top(int bucket)
{
    if (bucket < STEPS)
        return bucket;
    return ((int64_t)(bucket % STEPS + STEPS + 1) << (bucket / STEPS - 1)) - 1;
}

static struct histogram *widen(struct histogram *old, struct memory *memory, int bucket)
{
    int first = bucket / STEPS * STEPS, end = first + STEPS;
    if (old) {
        end = MAX(end, old->first + old->count);
        first = MIN(first, old->first);
    }
    struct histogram *wider =
        memory_zeroed(memory, sizeof *wider + (size_t)(end - first) * sizeof *wider->weights);
    wider->first = first;
    wider->count = end - first;
    if (old) {
        wider->minute = old->minute;
        memcpy(wider->weights + (old->first - first), old->weights,
               (size_t)old->count * sizeof *old->weights);
    }
    free(old);
    return wider;
}

void histogram_add(struct histogram **histogram, struct memory *memory, int64_t now_us,
                   int64_t duration_us)
{
    int bucket = histogram_bucket_of(duration_us);
    struct histogram *kept = *histogram;
    if (!kept || bucket < kept->first || bucket >= kept->first + kept->count)
        *histogram = kept = widen(kept, memory, bucket);
    int64_t minutes = now_us / (60 * US_PER_S) - kept->minute;
    if (minutes > 0) {
        for (int at = 0; at < kept->count; at++)
            kept->weights[at] = minutes < 32 ? kept->weights[at] >> minutes : 0;
        kept->minute += minutes;
    }
    kept->weights[bucket - kept->first]++;
}

int histogram_rank(const uint32_t *weights, int count, uint32_t thousandths)
{
    uint64_t total = 0, seen = 0;
    for (int at = 0; at < count; at++)
        total += weights[at];
    for (int at = 0; total && at < count; at++) {
        seen += weights[at];
        if (seen * 1000 >= total * thousandths)
            return at;
    }
    return -1;
}

int64_t histogram_quantile(const struct histogram *histogram, uint32_t thousandths)
{
    int at = histogram ? histogram_rank(histogram->weights, histogram->count, thousandths) : -1;
    return at < 0 ? 0 : histogram_bucket_top(histogram->first + at);
}
