#pragma once

/* The cluster's time. Its wall clock is the database's. Its steady clock is that, less the steps
 * that nodes have seen it take. A node knows both only within bounds. */

#include "daemon/engine/api/client.h"

/* The database's clocks, read between two uptimes of ours. */
struct clock_sample {
    int64_t asked_us, answered_us;
    int64_t wall_us, steps_us;
    int64_t server; /* differs after a restart or a failover */
};

/* Zeroed, it has had no sample. */
struct cluster_clock {
    struct clock_sample last;
    int64_t low_us, high_us; /* steady time less our uptime, as of the last sample */
    uint32_t era;            /* changes when steady time had to go back */
};

/* How far the database's clock has stepped with nobody recording it yet; 0 if it has not, or if our
 * own clock is the likelier one to have jumped. */
int64_t clock_find_step(const struct cluster_clock *clock, const struct clock_sample *sample,
                        int64_t lease_us);

void clock_adopt(struct cluster_clock *clock, const struct clock_sample *sample);

/* The earliest that it can be, with the latest as its doubt. Neither is before `previous`. */
struct reading clock_read(const struct cluster_clock *clock, int64_t uptime_us,
                          struct reading previous);

/* Our uptime by which the earliest reading will have reached a steady time. */
int64_t clock_uptime_at(const struct cluster_clock *clock, int64_t steady_us);
