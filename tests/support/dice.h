#pragma once

#include <stdint.h>

/* Seeded random numbers: `struct dice dice = dice_seeded(1)`. */
struct dice {
    uint64_t state;
};

/* The same numbers in every run. DELAYQ_TEST_SEED=N adds N to each seed, to try other ones. */
struct dice dice_seeded(uint64_t seed);

uint64_t dice_next(struct dice *dice);

/* From 0 to bound - 1. */
long dice_below(struct dice *dice, long bound);
