#pragma once

#include "daemon/core/queue.h"

enum { WALK_STEP_MAX = 32 };

#define STATE_BIT(state) (UINT32_C(1) << (state))
#define STATES_ALL (STATE_BIT(STATE_COUNT) - 1)
#define STATES_PENDING (STATE_BIT(STATE_DONE) - 1)

/* A place in a queue's jobs in time order, which stays good whatever happens to them. */
struct walk {
    uint32_t states;
    int64_t now[CLOCK_COUNT]; /* jobs up to this time count as ready, and later ones as waiting */
    int64_t offset;    /* wall less steady time; fixed, so that a clock step reorders nothing */
    struct key after;  /* on the steady clock */
    bool is_by_filing; /* `ready` then means filed as ready, whatever the time */
};

static inline struct key steady_key(const struct job *job, int64_t offset)
{
    return (struct key){job->clock == WALL_CLOCK ? job->time - offset : job->time, job->sequence};
}

/* Those that hold the waiting and the ready jobs. Only its time tells which of the two a job is, as
 * the wall clock may have gone either way since it was filed. */
enum { ORDERS_BY_TIME = 3 };
static inline void walk_orders_by_time(struct queue *queue, enum clock_kind clock,
                                       struct order *orders[ORDERS_BY_TIME])
{
    orders[0] = &queue->jobs[STATE_WAITING][clock];
    orders[1] = &queue->jobs[STATE_READY][clock];
    orders[2] = &queue->main->ready[clock];
}

/* The next jobs after the walk's place, at most WALK_STEP_MAX. It is for the caller to move
 * `after` on. Returns how many. */
size_t walk_peek(const struct walk *walk, struct queue *queue, struct jobs *jobs,
                 job_handle out[WALK_STEP_MAX]);

/* The first job of a pair of orders, one for each clock; 0 when both are empty. */
job_handle walk_first(struct order orders[CLOCK_COUNT], struct jobs *jobs, int64_t offset);
