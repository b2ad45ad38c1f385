#pragma once

#include "daemon/http/exchange.h"

/* GET /metrics[?prefix=P]: the daemon's totals, and the figures of its first queues. */
void metrics_serve(struct exchange *exchange);
