#pragma once

#include "tests/support/delayqd.h"

/* The daemon's export holds all that the one in this file, by an earlier release, does. */
void export_require_kept(const struct delayqd *daemon, const char *path);
