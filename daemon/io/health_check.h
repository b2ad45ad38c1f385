#pragma once

#include "daemon/options/options.h"

/* Whether the daemon that runs with these options answers 200 to /readyz. Prints what it said. */
bool health_check_run(const struct options *options);
