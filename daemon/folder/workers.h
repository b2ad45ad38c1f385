#pragma once

/* Threads that carry out storage tasks, so that the loop never waits for the disk. */

#include "daemon/journal/storage.h"

struct workers;

typedef void workers_perform(void *context, struct storage_task *task);

/* NULL, with errno set, on failure. */
struct workers *workers_create(workers_perform *perform, void *context);
/* Waits for the tasks under way, and drops the rest. */
void workers_destroy(struct workers *workers);

void workers_start(struct workers *workers, struct storage_task *task);
struct storage_task *workers_finished(struct workers *workers);

/* Carry a task out on the calling thread. It is finished like any other, but with no signal. */
void workers_perform_here(struct workers *workers, struct storage_task *task);

/* Signals an edge each time that a task finishes. It need not be read. */
int workers_fd(const struct workers *workers);
