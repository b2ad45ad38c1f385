#include "daemon/io/manager.h"

#include "protocol/limits.h"
#include "protocol/names.h"

#include <pthread.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#define EXTEND_EVERY_US US_PER_S
#define EXTENSION_US (30 * US_PER_S)
#define SERVING "STATUS=Serving"

/* A start that hangs, as on a dead disk, uses no processor time, and is left to time out. */
static void *extend_timeout(void *context)
{
    struct manager *manager = context;
    struct timespec before = {0}, now = {0};
    do {
        clock_gettime(manager->starter_clock, &now);
        if (now.tv_sec != before.tv_sec || now.tv_nsec != before.tv_nsec)
            sd_notifyf(false, "STATUS=Reading the journal\nEXTEND_TIMEOUT_USEC=%jd",
                       (intmax_t)EXTENSION_US);
        before = now;
    } while (!g_async_queue_timeout_pop(manager->started, EXTEND_EVERY_US));
    return NULL;
}

void manager_init(struct manager *manager)
{
    *manager = (struct manager){0};
    if (!getenv("NOTIFY_SOCKET"))
        return;
    pthread_getcpuclockid(pthread_self(), &manager->starter_clock);
    manager->started = g_async_queue_new();
    manager->extender = g_thread_new("starting", extend_timeout, manager);
}

static void stop_extending(struct manager *manager)
{
    if (!manager->extender)
        return;
    g_async_queue_push(manager->started, manager);
    g_thread_join(manager->extender);
    g_async_queue_unref(manager->started);
    manager->extender = NULL;
}

void manager_deinit(struct manager *manager)
{
    stop_extending(manager);
    if (manager->watchdog)
        event_free(manager->watchdog);
}

static void feed_watchdog(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
    sd_notify(false, "WATCHDOG=1");
}

bool manager_ready(struct manager *manager, struct event_base *base)
{
    stop_extending(manager);
    uint64_t limit_us = 0;
    if (sd_watchdog_enabled(false, &limit_us) > 0) {
        int64_t interval_us = (int64_t)(limit_us / 2);
        struct timeval interval = {interval_us / US_PER_S, interval_us % US_PER_S};
        manager->watchdog = event_new(base, -1, EV_PERSIST, feed_watchdog, NULL);
        if (!manager->watchdog || event_add(manager->watchdog, &interval) != 0)
            return false;
    }
    sd_notify(false, "READY=1\n" SERVING);
    return true;
}

void manager_reloading(void)
{
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%jd", (intmax_t)g_get_monotonic_time());
}

void manager_reloaded(const char *trouble)
{
    struct buffer notice = {0};
    buffer_add(&notice, TEXT("READY=1\n" SERVING));
    if (trouble) {
        buffer_add(&notice, TEXT(" with the old settings: "));
        buffer_add_printable(&notice, text_of(trouble));
    }
    sd_notifyf(false, "%.*s", TEXT_ARGS(buffer_text(&notice)));
    buffer_deinit(&notice);
}

void manager_stopping(int64_t needed_us)
{
    sd_notifyf(false, "STOPPING=1\nSTATUS=Finishing what is under way\nEXTEND_TIMEOUT_USEC=%jd",
               (intmax_t)(needed_us + EXTENSION_US));
}
