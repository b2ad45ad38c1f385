#pragma once

/* How a queue is doing, in one word. */

#include "daemon/engine/delivery/scheduler.h"
#include "protocol/result.h"

enum queue_status queue_status_of(const struct scheduler *scheduler, const struct queue *queue);
