#pragma once

/* Delivery by webhook: takes a lane's jobs as its circuit breaker and the limiter allow. */

#include "daemon/engine/outlet.h"

/* The job's own, or else its queue's. `options` may be NULL. */
static inline struct route job_route(const struct job_options *options, const struct queue *queue)
{
    return options && options->route.destination.size ? options->route : queue->settings.route;
}

void webhooks_offer(struct engine *engine, struct lane *lane);

/* Before a job with this URL, or with an endpoint and no URL, is added to the lane. */
void webhooks_note_url(struct engine *engine, struct lane *lane, struct text url);

/* Whether the destination is an endpoint that the config does not have. */
bool webhooks_lacks(const struct engine *engine, struct text destination);

/* Whether failures have paused the calls for the lane's jobs. */
bool webhooks_are_paused(const struct engine *engine, const struct lane *lane);

/* The endpoints' concurrency may have changed. */
void webhooks_refresh(struct engine *engine);

/* Wait no longer for the calls that are left. They cost no attempt. */
void webhooks_forget_calls(struct engine *engine);

/* At the very end, when there are no offers left. */
void webhooks_deinit(struct engine *engine);
