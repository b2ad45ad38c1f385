#pragma once

#include <stdint.h>

/* Both clocks, rounded down. The wall clock was read first, by at most `gap_us`. */
struct reading {
    int64_t uptime_us, wall_us, gap_us;
    int64_t doubt_us; /* how much later it may really be, where the clock is another machine's */
};
