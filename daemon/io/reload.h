#pragma once

/* SIGHUP. A thread reads and checks every file; then the loop takes all of it, or none. */

#include "daemon/io/ports.h"
#include "daemon/webhook/pool.h"

#include <event2/event.h>

/* All borrowed. */
struct reload_setup {
    struct event_base *base;
    const struct options *started_with;
    const struct ports *ports;
    struct credentials *credentials; /* replaced in place */
    struct webhook_pool *webhooks;
    /* Called when the new settings are in force. `options` lasts until the next call. */
    void (*reloaded)(void *context, const struct options *options);
    void *context;
};

struct reload;

/* NULL, with errno, on failure. */
struct reload *reload_create(const struct reload_setup *setup);
/* Takes NULL. */
void reload_destroy(struct reload *reload);

/* If one is under way, another follows it. */
void reload_start(struct reload *reload);
/* For a stop: whatever is being read is dropped. */
void reload_cancel(struct reload *reload);
