#include "bench/harness/stalls.h"

#include <pthread.h>

enum { SLEEP_US = 1000 };

static void *run(void *context)
{
    struct stall_watch *watch = context;
    /* Without the right to this, waits for a core count too. */
    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = 2});
    while (!watch->is_over) {
        int64_t due_us = g_get_monotonic_time() + SLEEP_US;
        g_usleep(SLEEP_US);
        int64_t late_us = g_get_monotonic_time() - due_us;
        watch->worst_us = MAX(watch->worst_us, late_us);
    }
    return NULL;
}

void stall_watch_start(struct stall_watch *watch)
{
    *watch = (struct stall_watch){0};
    watch->thread = g_thread_new("stalls", run, watch);
}

int64_t stall_watch_finish(struct stall_watch *watch)
{
    watch->is_over = true;
    g_thread_join(watch->thread);
    return watch->worst_us;
}
