#pragma once

/* Runs one piece of work on each contender in turn, several times over, and reports the figures. */

#include "bench/harness/plots.h"
#include "bench/harness/report.h"
#include "bench/harness/work.h"

struct bench {
    struct bench_options options;
    struct report *report;
    struct plots *plots;
    GHashTable *stock; /* from stock_create */
};

enum starting_point {
    START_EMPTY,     /* a new server for each run */
    START_STOCKED,   /* work_plan's jobs are pending, and must be left so for later trials */
    START_TO_RESTART /* the same jobs, in a server of this trial's own */
};

struct trial {
    const char *table;
    const struct row *rows; /* ends with one that has no name */
    const struct contender *const *contenders;
    enum starting_point start;
    bool once;                    /* one run, whatever --runs says */
    const char *const *arguments; /* more of them for an empty delayqd */
    /* Fill in a figure for each row, and leave `server->jobs` right. */
    bool (*measure)(struct server *server, const void *detail, double *figures);
    const void *detail;
};

#define ROWS(...) ((const struct row[]){__VA_ARGS__, {0}})
#define CONTENDERS(...) ((const struct contender *const[]){__VA_ARGS__, NULL})

/* Servers by contender. Releasing the table stops them. */
GHashTable *stock_create(void);

void trial_run(struct bench *bench, const struct trial *trial);

/* Whether a name given to --peers, such as "redis" or "redis-sync", stands for this contender. */
bool contender_answers_to(const struct contender *contender, const char *name);

/* Note its version and settings in the report. */
void contender_describe(struct bench *bench, const struct contender *contender);
