#pragma once

/* An outlet is somewhere for jobs to go: the subscribers to one name, or a webhook endpoint. A
 * lane with ready jobs is offered to its outlets, and each takes from its offers in turns. */

#include "daemon/engine/lease.h"

struct outlet {
    struct list turn;
    struct list offers;
    size_t turns; /* that its offers have had */
    /* Deliver while it has offers, room and steps. It may free the outlet. */
    void (*run)(struct engine *engine, struct outlet *outlet);
};

static inline void outlet_wake(struct engine *engine, struct outlet *outlet)
{
    list_join(&engine->awake_outlets, &outlet->turn);
}

void outlets_run(struct engine *engine);

void outlet_offer(struct engine *engine, struct outlet *outlet, struct lane *lane);
/* Drop offers while there are steps; true when none is left. */
bool outlet_drop_offers(struct engine *engine, struct outlet *outlet);

/* Take back all of a lane's offers. It is offered again when it is next touched. */
void lane_withdraw(struct engine *engine, struct lane *lane);

struct delivery {
    struct lease *lease;
    struct queue *queue;
    struct decoded body; /* its texts last until the journal is next used */
    int64_t due_ms;
    bool is_suspect;
};

enum take_result {
    TAKE_NOTHING, /* for now; the outlet is woken again when there may be more */
    TAKE_SUSPECT, /* is next, and stays so */
    TAKE_DONE,
};
/* Lease the next job of the next offer. */
enum take_result outlet_take(struct engine *engine, struct outlet *outlet, bool takes_suspects,
                             struct delivery *delivery);

/* The steady time from which the queue's settings allow a delivery; NEVER while it is paused. */
int64_t queue_opens_at(const struct engine *engine, const struct queue *queue);
/* After a change of `rate`: wait no longer than the new one asks. */
void queue_rate_changed(const struct engine *engine, struct queue *queue);
