#pragma once

/* Work on many jobs of one queue that must look as if it took one instant. The queue is frozen
 * while its jobs are changed in slices. The plan is stored first, so a crash only delays it. */

#include "daemon/engine/state.h"

/* Told how many jobs were changed. */
struct sweep_watcher {
    struct sweep *sweep; /* NULL once it is over */
    int64_t count;
};

/* The queue must not be frozen. `watcher` may be NULL. */
void sweep_start(struct engine *engine, struct queue *queue, enum sweep_kind kind, uint32_t states,
                 struct text prefix, struct sweep_watcher *watcher);
void sweep_unwatch(struct sweep_watcher *watcher);

/* A slice of the work of a frozen queue. */
void sweep_run(struct engine *engine, struct queue *queue);

/* NULL unless the journal is to hold one. */
const struct sweep_plan *sweep_stored_plan(const struct queue *queue);
/* In a replay. `plan` may be NULL. */
void sweep_restore(struct engine *engine, struct queue *queue, const struct sweep_plan *plan);
