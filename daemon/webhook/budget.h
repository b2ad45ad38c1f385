#pragma once

/* How many calls and connections fit in the descriptors and the memory that webhooks may use. */

#include "daemon/engine/api/limiter.h"
#include "daemon/webhook/settings.h"

struct webhook_budget {
    uint32_t calls_max; /* `transfers_max`, or less; calls may reach twice this */
    uint64_t bytes_per_call;
    size_t idle_connections_max;
};

/* With these many, descriptors limit nothing. */
size_t webhook_descriptors_wanted(const struct webhook_settings *settings);

/* `memory_bytes` is the whole daemon's limit. Logs it if fewer calls fit than the settings ask. */
struct webhook_budget webhook_budget_of(const struct webhook_settings *settings, size_t descriptors,
                                        uint64_t memory_bytes);
