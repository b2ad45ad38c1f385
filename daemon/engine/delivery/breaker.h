#pragma once

/* A circuit breaker: pauses the calls to something that keeps failing, lets single probes through,
 * and then raises the calls at once gradually. Zeroed, it lets everything through. */

#include <stdbool.h>
#include <stdint.h>

/* It pauses when this many different jobs in a row have failed. */
enum { FAILURES_TO_PAUSE = 5 };

struct breaker {
    uint32_t calls;  /* under way */
    uint32_t window; /* a cap on them that grows after a pause; 0 for none */
    uint32_t failures;
    uint64_t failed_jobs[FAILURES_TO_PAUSE];
    int64_t pause_us; /* 0 unless it is paused */
    int64_t probe_at; /* NEVER while a probe is out */
};

struct breaker_call {
    uint64_t job; /* any number that tells jobs apart */
    bool is_probe;
};

enum breaker_result { BREAKER_SUCCESS, BREAKER_FAILURE, BREAKER_NO_RESULT };

bool breaker_admits(const struct breaker *breaker, int64_t now);
struct breaker_call breaker_begin(struct breaker *breaker, uint64_t job);
void breaker_end(struct breaker *breaker, struct breaker_call call, enum breaker_result result,
                 int64_t now);
