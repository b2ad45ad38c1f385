#pragma once

/* One server that is filled step by step, with its costs taken along the way. */

#include "bench/harness/trial.h"

struct growth {
    struct server *server;
    struct plots *plots;   /* NULL: nothing is plotted */
    struct load_plan plan; /* counts the jobs so far */
    int64_t empty_bytes;
    /* Of the last step. */
    double put_per_second, resident_bytes, bytes_per_job;
};

/* For an empty server, whose jobs will be due from seconds to a year ahead. */
struct growth growth_start(struct server *server, struct plots *plots);

/* Fill it until it holds this many, which must be more than now. */
bool growth_step(struct growth *growth, uint64_t jobs);

/* The same by a hundredth and a tenth of that, with a restart after each if `restarts`. */
bool growth_climb(struct growth *growth, uint64_t jobs, bool restarts);

bool growth_restart(struct growth *growth, double *took_ms);

enum { RATE_REPLACE, RATE_CANCEL, RATE_PUT, RATE_DELIVER, RATE_COUNT };

/* Time each on a tenth of --jobs, picked from all over, and leave the same jobs pending. */
bool growth_rates(struct growth *growth, int run, double rates[static RATE_COUNT]);
