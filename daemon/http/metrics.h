#pragma once

#include "daemon/http/dialog.h"

/* GET /metrics[?prefix=P]: the daemon's totals, and the figures of its first queues. */
void metrics_serve(const struct visit *visit);
