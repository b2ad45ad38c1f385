#include "daemon/engine/delivery/breaker.h"

#include "daemon/core/job.h"
#include "protocol/limits.h"

#define PAUSE_US_MIN US_PER_S
#define PAUSE_US_MAX (60 * US_PER_S)

bool breaker_admits(const struct breaker *breaker, int64_t now)
{
    if (breaker->pause_us)
        return breaker->probe_at <= now;
    return !breaker->window || breaker->calls < breaker->window;
}

struct breaker_call breaker_begin(struct breaker *breaker, uint64_t job)
{
    breaker->calls++;
    breaker->probe_at = NEVER;
    return (struct breaker_call){job, .is_probe = breaker->pause_us != 0};
}

static void pause_for(struct breaker *breaker, int64_t us, int64_t now)
{
    breaker->pause_us = us < PAUSE_US_MAX ? us : PAUSE_US_MAX;
    breaker->probe_at = now + breaker->pause_us;
}

static void count_failure(struct breaker *breaker, uint64_t job, int64_t now)
{
    /* One job that always fails says nothing about the others. */
    for (uint32_t at = 0; at < breaker->failures; at++)
        if (breaker->failed_jobs[at] == job)
            return;
    breaker->failed_jobs[breaker->failures++] = job;
    if (breaker->failures == FAILURES_TO_PAUSE)
        pause_for(breaker, PAUSE_US_MIN, now);
}

void breaker_end(struct breaker *breaker, struct breaker_call call, enum breaker_result result,
                 int64_t now)
{
    breaker->calls--;
    if (result == BREAKER_SUCCESS) {
        /* After four billion steps the window wraps to 0, which is no cap. */
        if (breaker->pause_us || breaker->window)
            breaker->window = breaker->pause_us ? 1 : breaker->window + 1;
        breaker->pause_us = 0;
        breaker->failures = 0;
    } else if (breaker->pause_us && call.is_probe) {
        pause_for(breaker, breaker->pause_us * (result == BREAKER_FAILURE ? 2 : 1), now);
    } else if (!breaker->pause_us && result == BREAKER_FAILURE) {
        count_failure(breaker, call.job, now);
    }
}
