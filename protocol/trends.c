#include "protocol/trends.h"

#include <sys/param.h>

#define TREND_NAME(constant, name) name,
const char *const trend_names[TREND_FIGURE_COUNT] = {TREND_FIGURES(TREND_NAME)};

void trends_merge(struct trends *total, const struct trends *part)
{
    /* Two shards may have answered on either side of a step's end. */
    int64_t apart_ms = total->from_ms - part->from_ms;
    int64_t shift = (apart_ms + (apart_ms < 0 ? -1 : 1) * total->step_ms / 2) / total->step_ms;
    for (enum trend_figure figure = 0; figure < TREND_FIGURE_COUNT; figure++) {
        for (int64_t step = MAX(0, -shift); step < total->step_count; step++) {
            int64_t *sum = &total->values[figure][step];
            int64_t value =
                step + shift < part->step_count ? part->values[figure][step + shift] : STAT_NULL;
            if (value != STAT_NULL)
                *sum = *sum == STAT_NULL    ? value
                       : figure < TREND_P50 ? *sum + value
                                            : MAX(*sum, value);
        }
    }
    total->since_ms = MAX(total->since_ms, part->since_ms);
}
