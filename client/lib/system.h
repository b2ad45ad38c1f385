#pragma once

#include "client/delayq.h"

#include <poll.h>
#include <pthread.h>

int64_t monotonic_us(void);

static inline int64_t monotonic_ms(void)
{
    return monotonic_us() / 1000;
}

/* As a timeout for poll. */
int ms_until(int64_t time_ms);

/* Start a thread that takes none of the program's signals. Returns 0 or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

static inline struct pollfd pollfd_of(struct delayq_wait wait)
{
    int events = (wait.readable ? POLLIN : 0) | (wait.writable ? POLLOUT : 0);
    return (struct pollfd){.fd = wait.fd, .events = (short)events};
}

/* The shorter of two timeouts, of which a negative one is endless. */
static inline int sooner(int a_ms, int b_ms)
{
    return a_ms < 0 || (b_ms >= 0 && b_ms < a_ms) ? b_ms : a_ms;
}
