#pragma once

/* The figures of TRENDS. */

#include "protocol/stats.h"

enum { TREND_STEPS_MAX = 150 };

/* X(constant, name): what a counter gained in a step, the most jobs in a state, and quantiles. */
/* clang-format off */
#define TREND_COUNTERS(X) \
    X(PUT, "put") X(DELIVERED, "delivered") X(ACKED, "acked") X(RETRIED, "retried") X(DIED, "died")
#define TREND_STATES(X) X(WAITING, "waiting") X(READY, "ready") X(LEASED, "leased") X(DEAD, "dead")
#define TREND_QUANTILES(X) X(P50, "lateness_p50_us") X(P99, "lateness_p99_us")
/* clang-format on */
#define TREND_FIGURES(X) TREND_COUNTERS(X) TREND_STATES(X) TREND_QUANTILES(X)

#define TREND_CONSTANT(constant, name) TREND_##constant,
enum trend_figure { TREND_FIGURES(TREND_CONSTANT) TREND_FIGURE_COUNT };
extern const char *const trend_names[TREND_FIGURE_COUNT];

struct trends {
    int64_t from_ms, step_ms, to_ms, since_ms, step_count;
    int64_t values[TREND_FIGURE_COUNT][TREND_STEPS_MAX]; /* STAT_NULL where it is not known */
};

/* Of quantiles it keeps the worse, which is an upper bound for the whole. */
void trends_merge(struct trends *total, const struct trends *part);
