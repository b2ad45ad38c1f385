#include "tests/sim/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define NEW_YEAR_US (INT64_C(1798761600) * US_PER_S)

struct world world;
struct totals world_totals;

static void choose_weather(struct weather *weather)
{
    static const int64_t spans_us[] = {20 * US_PER_MS, US_PER_S, 90 * US_PER_S, 7200 * US_PER_S};
    static const long id_counts[] = {2, 6, 6, 20, 20, 70, 300};
    weather->segment_bytes = (size_t)8192 << roll(3);
    weather->payload_bytes_max = weather->segment_bytes / (one_in(2) ? 4 : 40);
    weather->disk_bytes_max = one_in(8) ? weather->segment_bytes * (uint64_t)(6 + roll(8)) : 0;
    weather->memory_bytes_max = one_in(8) ? 64 * 1024 : UINT32_MAX;
    weather->span_us = spans_us[roll(4)];
    weather->queue_count = 1 + roll(4);
    weather->id_count = id_counts[roll(7)];
    weather->cold_percent = roll(3) * 50;
    weather->disk_fills = one_in(4);
    weather->reads_fail = one_in(6);
    weather->writes_fail = one_in(3);
    weather->allocations_fail = one_in(5);
    weather->wall_steps = one_in(2);
    weather->has_webhooks = one_in(2);
    weather->has_groups = !one_in(3);
    weather->history_forgets = one_in(3);
    weather->history_us = one_in(8)                               ? 0
                          : weather->history_forgets && one_in(2) ? 20 * weather->span_us
                                                                  : DURATION_US_MAX;
    weather->chunk_bytes = (size_t)8192 << roll(3);
    /* Jobs come faster than they end, and stay for long. */
    weather->is_backlogged = one_in(6);
    if (weather->is_backlogged) {
        weather->id_count = 300;
        weather->disk_bytes_max = weather->disk_fills ? 0 : weather->segment_bytes * 8;
    }
}

void world_begin(uint64_t seed, bool is_traced)
{
    world = (struct world){.seed = seed, .is_traced = is_traced, .dice = {seed << 32}};
    world.true_us = US_PER_S;
    world.wall_offset_us = NEW_YEAR_US + roll(US_PER_S);
    choose_weather(&world.weather);
}

void world_note(const char *format, ...)
{
    printf("%13.6f  ", (double)world.true_us / US_PER_S);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

void world_name_seed(void)
{
    dprintf(STDERR_FILENO, "For the trace: make simulate SEED=%llu\n",
            (unsigned long long)world.seed);
}

noreturn void world_fail(const char *format, ...)
{
    dprintf(STDERR_FILENO, "seed %llu fails: ", (unsigned long long)world.seed);
    va_list arguments;
    va_start(arguments, format);
    vdprintf(STDERR_FILENO, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "\n");
    world_name_seed();
    _exit(1);
}
