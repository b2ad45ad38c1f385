#pragma once

/* Another user of the server, on a thread and in a queue of its own, whose jobs fall due steadily
 * while something else is being timed. */

#include "bench/harness/work.h"

struct bystander {
    struct server *server;
    struct load_target target;
    struct load_probe probe;
    GThread *thread;
    int64_t lead_us, from_us;
};

/* Returns once its jobs are falling due. */
void bystander_start(struct bystander *bystander, struct server *server);

/* The same, with its jobs put further ahead, so that a busy disk cannot make them late at birth. */
void bystander_start_ahead(struct bystander *bystander, struct server *server, int64_t lead_us);

/* Give the p99 lateness of its jobs since the start, over a tenth of a second at least. */
bool bystander_finish(struct bystander *bystander, double *p99_us);
bool bystander_finish_in_full(struct bystander *bystander, struct load_lateness *lateness);
