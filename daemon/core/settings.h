#pragma once

#include "daemon/core/job.h"

/* Where webhooks go. All empty for subscribers. */
struct route {
    struct text url;
    struct text destination; /* the URL's origin or, with no URL, the name of an endpoint */
};

#define ROUTE_OF(fields) ((struct route){(fields)->url, (fields)->destination})

/* A PURGE or REVIVE that has taken effect, and is being carried out job by job. It is stored with
 * the settings, so that a restart finishes it. */
struct sweep_plan {
    enum sweep_kind {
        SWEEP_NONE,
        SWEEP_PURGE,
        SWEEP_REVIVE,
        /* The rest are not stored. */
        SWEEP_REFILE,  /* `expires` or `group-concurrency` has changed */
        SWEEP_REGROUP, /* groups have gained or lost their limits */
    } kind;
    uint32_t states; /* a bit for each that it applies to */
    int64_t at[CLOCK_COUNT];
    struct text prefix, group;
    uint32_t number;   /* tells it from every other */
    uint64_t sequence; /* of the last job that was put before it */
};

static inline int64_t setting_or(int64_t value, int64_t otherwise)
{
    return value ? value : otherwise;
}

static inline bool settings_limit_groups(const struct settings *settings)
{
    return settings->group_concurrency || settings->group_rate.count;
}

static inline bool settings_order_groups(const struct settings *settings)
{
    return settings->group_concurrency == 1;
}

int64_t settings_max_backoff_us(const struct settings *settings);

/* From `low` up to `high`, at random. */
struct wait_range {
    int64_t low, high;
};

/* The wait after a job's `attempts`th failure. `own` is its own backoff, or empty. */
struct wait_range backoff_range(const struct settings *settings, struct text own,
                                uint32_t attempts);
