#include "daemon/webhook/budget.h"

#include "daemon/log/log.h"

#include <glib.h>

enum {
    /* Up to three while it looks its host up and connects, and an idle connection afterwards. */
    DESCRIPTORS_PER_CALL = 3 + 1,
    DESCRIPTORS_PER_THREAD = 4,
    MEMORY_IS_ONE_IN = 8,
    BYTES_PER_CALL_MAX = 512 * 1024,
};

size_t webhook_descriptors_wanted(const struct webhook_settings *settings)
{
    return (size_t)(2 * settings->transfers_max * DESCRIPTORS_PER_CALL +
                    settings->threads * DESCRIPTORS_PER_THREAD);
}

struct webhook_budget webhook_budget_of(const struct webhook_settings *settings, size_t descriptors,
                                        uint64_t memory_bytes)
{
    descriptors -= MIN(descriptors, (size_t)settings->threads * DESCRIPTORS_PER_THREAD);
    uint64_t bytes = memory_bytes / MEMORY_IS_ONE_IN;
    uint64_t by_descriptors = descriptors / DESCRIPTORS_PER_CALL / 2;
    uint64_t by_memory = bytes / CALL_BYTES / 2;
    uint64_t calls = CLAMP(MIN(by_descriptors, by_memory), 1, (uint64_t)settings->transfers_max);
    if (calls < (uint64_t)settings->transfers_max)
        log_write(LOG_LEVEL_INFO, "the limit on %s lowers webhook-transfers-max to %ju",
                  by_memory < by_descriptors ? "memory" : "open files", (uintmax_t)calls);
    return (struct webhook_budget){
        .calls_max = (uint32_t)calls,
        .bytes_per_call = CLAMP(bytes / calls / 2, CALL_BYTES, BYTES_PER_CALL_MAX),
        .idle_connections_max = 2 * calls,
    };
}
