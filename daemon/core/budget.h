#pragma once

/* Work is done in slices, so that none holds up the rest. A step is about one job's worth. */

#include <stdbool.h>
#include <stddef.h>

enum { SLICE_STEPS = 64, BYTES_PER_STEP = 2048 /* copied or checked */ };

struct budget {
    int steps;
};

static inline bool budget_is_left(const struct budget *budget)
{
    return budget->steps > 0;
}

/* Spend a step, and say whether there was one. */
static inline bool budget_take(struct budget *budget)
{
    return budget->steps-- > 0;
}

static inline void budget_spend(struct budget *budget, size_t steps)
{
    budget->steps -= (int)steps;
}
