#pragma once

/* Events for history. Each is appended beside the change that it tells of, in the room that
 * was reserved for that, so one sync makes both durable. */

#include "daemon/engine/state/state.h"

/* The most that one takes beside its error. One that has its job's id may take twice that. */
enum { EVENT_RECORD_BYTES_MAX = 64 };

static inline bool keeps_history(const struct state *state)
{
    return state->setup.history.age_us != 0;
}

/* One that happens now. */
static inline struct job_event event_of(const struct state *state, enum event_kind kind,
                                        struct instant due)
{
    return (struct job_event){.kind = kind,
                              .steady_us = steady_now(state),
                              .offset_us = state->checkpoint.offset,
                              .due_us = as_wall(state, due)};
}

/* Only if history is kept. The event needs no names. */
void record_event(struct state *state, job_handle job, const struct job_event *event);
/* Of what a user does to a job. `id` may be empty, and `next`, its new time, NULL. */
void record_change(struct state *state, job_handle job, enum event_kind kind, struct text id,
                   const struct instant *next);
/* The event of a PUT that takes a job's place: begun before the change, and ended after it. */
struct replacement {
    struct job_event event;
    record_ref body;
    bool has_plain_names;
};
void replacement_begin(const struct state *state, job_handle old, struct instant next,
                       struct replacement *replacement);
void replacement_end(struct state *state, job_handle job, const struct replacement *replacement);

/* As history_allows_trim asks. */
void record_gap(struct state *state, uint64_t gap);

/* Give history's thread what is to be done, and see that the engine is woken for more. */
void run_history_work(struct state *state);
