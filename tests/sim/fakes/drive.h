#pragma once

/* A storage that runs the real folder code with no threads: a task waits until it is told to run,
 * and again until it is told to report. */

#include "daemon/journal/storage.h"

struct storage *drive_open(void);
struct history_files *drive_history_files(void);

/* Each picks a task at random, and is false when there is none. */
bool drive_perform_one(void);
bool drive_report_one(void);

/* The last batch whose sync has succeeded, or that a recovery has shown. */
uint64_t drive_synced_batch(void);
void drive_forget(void);
