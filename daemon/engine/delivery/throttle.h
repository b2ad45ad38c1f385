#pragma once

/* When a queue's settings allow a delivery. */

#include "daemon/engine/state/state.h"

/* The steady time from which they do; NEVER while it is paused, or at its concurrency. */
int64_t queue_opens_at(const struct state *state, const struct queue *queue);
/* After a delivery. */
void queue_spend_rate(const struct state *state, struct queue *queue);
/* After a change of `rate`: wait no longer than the new one asks. */
void queue_rate_changed(const struct state *state, struct queue *queue);

/* The same for one group's rate. */
int64_t group_opens_at(const struct state *state, const struct group *group);
void group_spend_rate(const struct state *state, struct group *group);
