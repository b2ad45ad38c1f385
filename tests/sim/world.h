#pragma once

/* What one seed decides: the weather of a run, its dice and its true time. */

#include "protocol/limits.h"
#include "protocol/text.h"
#include "tests/support/dice.h"

#include <stdnoreturn.h>

/* Each run has only some kinds of trouble, so that none hides another. */
struct weather {
    size_t segment_bytes, payload_bytes_max;
    uint64_t disk_bytes_max, memory_bytes_max;
    int64_t span_us; /* about how long delays, leases and settings are */
    long queue_count, id_count;
    long cold_percent; /* of reads that miss the page cache */
    bool disk_fills, reads_fail, writes_fail, allocations_fail, wall_steps, has_webhooks;
    int64_t history_us; /* 0 for none */
    size_t chunk_bytes;
    bool history_forgets; /* it is short, or small */
    bool is_backlogged, has_groups;
};

struct totals {
    uint64_t seeds, kills, power_cuts, failed_writes, crashes_in_recovery, stops, commands,
        deliveries, audits, segments_dropped, batches_abridged, events_compared, notices;
};

struct world {
    uint64_t seed;
    bool is_traced;
    struct dice dice;
    struct weather weather;
    int64_t true_us; /* never steps, and goes on through a reboot */
    int64_t wall_offset_us, booted_at_us;
    uint64_t boots;
    bool is_calm; /* no new trouble for now */
    bool may_pass_disk_limit;
};

extern struct world world;
extern struct totals world_totals;

void world_begin(uint64_t seed, bool is_traced);

static inline long roll(long bound)
{
    return dice_below(&world.dice, bound);
}

static inline bool one_in(long count)
{
    return roll(count) == 0;
}

/* Trouble that the weather allows, unless it is calm. */
static inline bool mishap(bool is_allowed, long one_in_count)
{
    return is_allowed && !world.is_calm && one_in(one_in_count);
}

static inline bool world_lacks_memory(void)
{
    return world.weather.memory_bytes_max < UINT32_MAX;
}

static inline bool world_lacks_disk(void)
{
    return world.weather.disk_fills || world.weather.disk_bytes_max || world.weather.writes_fail ||
           world.weather.allocations_fail;
}

static inline int64_t world_wall_us(void)
{
    return world.true_us + world.wall_offset_us;
}

void world_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void world_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Say how to replay the seed at hand. */
void world_name_seed(void);

#define trace(...) (world.is_traced ? world_note(__VA_ARGS__) : (void)0)
#define insist(condition, ...) ((condition) ? (void)0 : world_fail(__VA_ARGS__))
