#pragma once

/* --backup, --check-data and --salvage: work on a data folder from outside the daemon. */

#include "daemon/options/options.h"

/* Returns the exit status. */
int offline_run(const struct options *options);
