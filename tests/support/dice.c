#include "tests/support/dice.h"

#include <stdlib.h>
#include <xxhash.h>

struct dice dice_seeded(uint64_t seed)
{
    const char *offset = getenv("DELAYQ_TEST_SEED");
    seed += offset ? strtoull(offset, NULL, 10) : 0;
    return (struct dice){XXH3_64bits(&seed, sizeof seed)};
}

uint64_t dice_next(struct dice *dice)
{
    dice->state++;
    return XXH3_64bits(&dice->state, sizeof dice->state);
}

long dice_below(struct dice *dice, long bound)
{
    return (long)(dice_next(dice) % (uint64_t)bound);
}
