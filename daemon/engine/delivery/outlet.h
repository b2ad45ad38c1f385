#pragma once

/* An outlet is somewhere for jobs to go: the subscribers to one name, or a webhook endpoint. A
 * lane with ready jobs is offered to its outlets, and each takes from its offers in turns. */

#include "daemon/engine/state/attempts.h"

struct outlets {
    struct state *state;
    struct list awake;
};

struct outlet {
    struct outlets *all;
    /* Deliver while it has offers, room and steps. It may free the outlet. */
    void (*run)(struct outlet *outlet);
    struct list turn;
    struct list offers; /* those of the highest priority */
    struct list lower;  /* the other priorities, in falling order */
    int64_t priority;
    size_t turns; /* that its offers have had */
};

static inline void outlet_wake(struct outlet *outlet)
{
    list_join(&outlet->all->awake, &outlet->turn);
}

void outlets_run(struct outlets *outlets);

void outlet_offer(struct outlet *outlet, struct lane *lane);
/* Drop offers while there are steps; true when none is left. */
bool outlet_drop_offers(struct outlet *outlet);

/* Take back all of a lane's offers. It is offered again when it is next touched. */
void lane_withdraw(struct lane *lane);

/* Have the lane offered afresh, as its outlets have changed. */
static inline void lane_reroute(struct state *state, struct lane *lane)
{
    lane_withdraw(lane);
    touch_lane(state, lane);
}

struct delivery {
    struct lease *lease;
    struct queue *queue;
    struct decoded body;    /* its texts last until the journal is next used */
    int64_t due_us, due_ms; /* Unix time */
    uint32_t firing;        /* from 1 */
    bool is_suspect;
};

enum take_result {
    TAKE_NOTHING, /* for now; the outlet is woken again when there may be more */
    TAKE_SUSPECT, /* the next job must be delivered alone, and stays next */
    TAKE_DONE,
};
/* Lease the next job of the next offer. */
enum take_result outlet_take(struct outlet *outlet, bool takes_suspects, struct delivery *delivery);
