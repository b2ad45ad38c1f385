#include "daemon/core/settings.h"

bool settings_equal(const struct settings *a, const struct settings *b)
{
    return a->attempts == b->attempts && a->backoff_us == b->backoff_us &&
           a->max_backoff_us == b->max_backoff_us && a->expires_us == b->expires_us &&
           a->retain_us == b->retain_us && a->restart_grace_us == b->restart_grace_us &&
           a->rate.count == b->rate.count && a->rate.per_us == b->rate.per_us &&
           text_equal(a->route.url, b->route.url) &&
           text_equal(a->route.destination, b->route.destination) && a->paused == b->paused;
}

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
