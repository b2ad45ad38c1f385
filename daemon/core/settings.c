#include "daemon/core/settings.h"

int64_t settings_max_backoff_us(const struct settings *settings)
{
    /* The default ceiling must not cut short a longer backoff that a user asked for. */
    return setting_or(settings->max_backoff_us, settings->backoff_us > MAX_BACKOFF_US_DEFAULT
                                                    ? settings->backoff_us
                                                    : MAX_BACKOFF_US_DEFAULT);
}

int64_t settings_backoff_us(const struct settings *settings, uint32_t attempts, uint64_t random)
{
    int64_t wait = setting_or(settings->backoff_us, BACKOFF_US_DEFAULT);
    int64_t most = settings_max_backoff_us(settings);
    for (uint32_t failure = 1; failure < attempts && wait < most; failure++)
        wait *= 2;

    /* Jitter adds up to a quarter. Near the ceiling it takes away, so that jobs stay spread. */
    int64_t low = setting_or(settings->backoff_us, BACKOFF_US_DEFAULT);
    int64_t high = wait + wait / 4 < most ? wait + wait / 4 : most;
    if (low < high - high / 5)
        low = high - high / 5;
    return low >= high ? high : low + (int64_t)(random % (uint64_t)(high - low));
}
