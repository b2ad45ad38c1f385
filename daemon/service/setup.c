#include "daemon/service/setup.h"

#include "daemon/machine/machine.h"

#include <sodium.h>

enum { TREND_BYTES_MAX = 6 * 1024 * 1024 };

uint64_t memory_limit_of(const struct options *options)
{
    /* The rest is for the page cache, and for what the engine does not count. */
    return options->max_memory ? (uint64_t)options->max_memory : machine_memory_bytes() / 4 * 3;
}

struct engine_setup engine_setup_from(const struct service_setup *setup, size_t engine_count)
{
    const struct options *options = setup->options;
    struct engine_setup made = {
        .transport = webhook_pool_transport(setup->webhooks),
        .limiter = webhook_pool_limiter(setup->webhooks),
        .payload_bytes_max = (size_t)options->max_payload,
        .memory_bytes_max = memory_limit_of(options),
        .other_engines_max = engine_count - 1,
        .machine_bytes = machine_memory_bytes(),
        .log = log_write,
        .logs_steps = options->log_level == LOG_LEVEL_DEBUG,
        .has_test_clock = options->test_clock,
        .resident_bytes = machine_resident_bytes,
    };
    made.trend_bytes_max = MIN(engine_memory_share(&made) / 2, TREND_BYTES_MAX / engine_count);
    made.history =
        history_setup_of(options->history_us, (uint64_t)options->history_size / engine_count,
                         engine_memory_share(&made));
    randombytes_buf(&made.seed, sizeof made.seed);
    machine_boot_id(made.boot_id);
    return made;
}
