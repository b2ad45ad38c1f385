#pragma once

/* Work on many jobs of one queue that must look as if it took one instant. Storing its plan is that
 * instant, so a crash only delays it. Then it goes through the jobs in slices, while the queue goes
 * on: whoever is about to use or change a job has the sweep come to that one first. */

#include "daemon/engine/state/state.h"

/* Adds up how many jobs were changed. */
struct sweep_watcher {
    struct sweep *sweep; /* NULL once it is over */
    int64_t count;
};

/* The queue must have no sweep. The plan gives its kind and its filters. `watcher` may be NULL. */
void sweep_start(struct state *state, struct queue *queue, struct sweep_plan plan,
                 struct sweep_watcher *watcher);
void sweep_unwatch(struct sweep_watcher *watcher);

/* A slice of the work of a queue's sweep. */
void sweep_run(struct state *state, struct queue *queue);

/* Have the sweep of the job's queue, if there is one, come to the job now. After JOURNAL_YES it is
 * as the sweep leaves it, and may be gone. `id` may be empty. */
enum journal_answer sweep_job(struct state *state, job_handle job, struct text id);

/* While it records which jobs are leased, or links jobs to their groups. */
bool sweep_holds_deliveries(const struct queue *queue);
bool sweep_is_out_of_space(const struct queue *queue);

/* NULL unless the journal is to hold one. */
const struct sweep_plan *sweep_stored_plan(const struct queue *queue);

/* Store the queue as it is, with its sweep. This reserves its own room. */
enum journal_answer save_queue(struct state *state, struct queue *queue);

/* In a replay. `plan` may be NULL. */
void sweep_restore(struct state *state, struct queue *queue, const struct sweep_plan *plan);
