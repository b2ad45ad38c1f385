#pragma once

#include "daemon/options/options.h"

#include <stdbool.h>

/* Serve until SIGTERM or SIGINT. False, with the cause logged, unless it stopped cleanly. */
bool server_run(const struct options *options);
