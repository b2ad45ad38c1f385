#include "daemon/service/setup.h"

#include "daemon/machine/machine.h"

#include <sodium.h>

struct engine_setup engine_setup_from(const struct service_setup *setup)
{
    const struct options *options = setup->options;
    struct engine_setup made = {
        .courier = webhook_pool_courier(setup->webhooks),
        .payload_bytes_max = (size_t)options->max_payload,
        .transfers_max = (uint32_t)options->webhooks.transfers_max,
        /* The rest is for the page cache, and for what the engine does not count. */
        .memory_bytes_max =
            options->max_memory ? (uint64_t)options->max_memory : machine_memory_bytes() / 4 * 3,
        .log = log_write,
        .logs_steps = options->log_level == LOG_LEVEL_DEBUG,
        .resident_bytes = machine_resident_bytes,
    };
    randombytes_buf(&made.seed, sizeof made.seed);
    machine_boot_id(made.boot_id);
    return made;
}
