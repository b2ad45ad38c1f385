#include "daemon/core/settings.h"

#include "protocol/commands.h"

#include <sys/param.h>

static int64_t first_wait_us(struct text backoff)
{
    return backoff.size ? durations_at(backoff, 0) : BACKOFF_US_DEFAULT;
}

static int64_t ceiling_us(const struct settings *settings, struct text backoff)
{
    return setting_or(settings->max_backoff_us, default_max_backoff_us(backoff));
}

int64_t settings_max_backoff_us(const struct settings *settings)
{
    return ceiling_us(settings, settings->backoff);
}

struct wait_range backoff_range(const struct settings *settings, struct text own, uint32_t attempts)
{
    struct text backoff = own.size ? own : settings->backoff;
    if (durations_count(backoff) > 1) {
        int64_t wait = durations_at(backoff, attempts - 1);
        return (struct wait_range){wait, wait};
    }
    int64_t first = first_wait_us(backoff), wait = first, most = ceiling_us(settings, backoff);
    /* A queue's ceiling does not cut a job's own first wait. */
    most = own.size ? MAX(most, first) : most;
    for (uint32_t failure = 1; failure < attempts && wait < most; failure++)
        wait *= 2;
    /* Jitter adds up to a quarter. Near the ceiling it takes away, so that jobs stay spread. */
    int64_t high = MIN(wait + wait / 4, most);
    return (struct wait_range){MIN(high, MAX(first, high - high / 5)), high};
}
