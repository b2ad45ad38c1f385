#pragma once

#include "daemon/options/layers.h"

enum { ENDPOINTS_MAX = 4096 };

/* Read the file that `layers` names. An error's message starts with the file and the line. */
bool config_read(struct layers *layers, struct error *err);
