#pragma once

/* What systemd is told. With no service manager, none of this does anything. */

#include <event2/event.h>
#include <glib.h>
#include <stdbool.h>
#include <time.h>

struct manager {
    /* The thread that asks for time while the loop's own is busy starting. */
    GThread *extender;
    GAsyncQueue *started;
    clockid_t starter_clock;

    struct event *watchdog;
};

/* From now until manager_ready, the start is given more time for as long as this thread works. */
void manager_init(struct manager *manager);
/* Zeroed is also fine. */
void manager_deinit(struct manager *manager);

/* From here on, the loop feeds the watchdog. */
bool manager_ready(struct manager *manager, struct event_base *base);

void manager_reloading(void);
/* `trouble` is NULL if the reload took effect. */
void manager_reloaded(const char *trouble);

void manager_stopping(int64_t needed_us);
