#pragma once

#include "daemon/engine/engine.h"
#include "daemon/options/options.h"
#include "daemon/service/service.h"
#include "daemon/webhook/pool.h"

#include <event2/event.h>

/* What a service is made from. It borrows all of it. */
struct service_setup {
    const struct options *options;
    struct event_base *base;
    struct folder *folder; /* the data folder, open and locked */
    struct webhook_pool *webhooks;
    size_t journal_files_max; /* that may be open at once; at least 16 */
    /* For a long step of the start: another thread turns the loop meanwhile. */
    void (*run_beside_loop)(void *server, const struct blocking_task *task);
    void *server;
};

/* `max-memory`, or its default. */
uint64_t memory_limit_of(const struct options *options);

/* For one of so many engines: all but the storage, and history's files. */
struct engine_setup engine_setup_from(const struct service_setup *setup, size_t engine_count);
