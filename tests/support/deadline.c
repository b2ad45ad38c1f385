#include "tests/support/deadline.h"

#include "tests/support/require.h"

#include <errno.h>

int64_t steady_now_us(void)
{
    return g_get_monotonic_time();
}

int64_t wall_now_us(void)
{
    return g_get_real_time();
}

bool poll_until(struct pollfd *watched, size_t count, int64_t deadline_us)
{
    for (;;) {
        int64_t left_us = deadline_us - steady_now_us();
        left_us = MAX(left_us, 0);
        struct timespec left = {left_us / US_PER_S, left_us % US_PER_S * 1000};
        int ready = ppoll(watched, count, &left, NULL);
        if (ready >= 0)
            return ready > 0;
        require(errno == EINTR, "poll: %s", g_strerror(errno));
    }
}

void pass_time_until(int64_t steady_us)
{
    poll_until(NULL, 0, steady_us);
}
