#pragma once

/* Delivery by webhook: takes a lane's jobs as its circuit breaker and the limiter allow. */

#include "daemon/engine/delivery/outlet.h"

struct webhooks {
    struct state *state;
    struct outlets *outlets;
    struct names circuits;
    struct list senders, calls;
};

/* The job's own, or else its queue's. `options` may be NULL. */
static inline struct route job_route(const struct job_options *options, const struct queue *queue)
{
    return options && options->destination.size ? ROUTE_OF(options) : ROUTE_OF(&queue->settings);
}

void webhooks_offer(struct webhooks *webhooks, struct lane *lane);

/* Whether the destination is an endpoint that the config does not have. */
bool webhooks_lacks(const struct state *state, struct text destination);

/* Whether failures have paused the calls for the lane's jobs. */
bool webhooks_are_paused(const struct webhooks *webhooks, const struct lane *lane);

struct endpoint_health {
    enum endpoint_state {
        ENDPOINT_UP,
        ENDPOINT_BUSY,
        ENDPOINT_RECOVERING,
        ENDPOINT_FAILING,
        ENDPOINT_PAUSED,
        ENDPOINT_MISSING,
    } state;
    uint32_t calls, concurrency;
    int64_t probe_at;  /* steady; NEVER if none is planned */
    struct text error; /* lasts until the engine next runs */
};
/* Of a lane that has a destination. */
struct endpoint_health webhooks_health(const struct webhooks *webhooks, const struct lane *lane);

/* The endpoints' concurrency may have changed. */
void webhooks_refresh(struct webhooks *webhooks);

/* Wait no longer for the calls that are left. They cost no attempt. */
void webhooks_forget_calls(struct webhooks *webhooks);

/* At the very end, when there are no offers left. */
void webhooks_deinit(struct webhooks *webhooks);
