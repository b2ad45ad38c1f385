#include "daemon/engine/state/events.h"

static void append(struct state *state, const struct job_event *event, record_ref body)
{
    char bytes[EVENT_BYTES_MAX];
    struct record record;
    record.type = RECORD_EVENT;
    record.event.bytes = (struct text){bytes, (size_t)(event_put_first(bytes, event) - bytes)};
    record.event.body = body;
    state_append(state, &record);
}

void record_event(struct state *state, job_handle job, const struct job_event *event)
{
    append(state, event, state_job(state, job)->body);
}

static struct job_event change_of(const struct state *state, job_handle job, enum event_kind kind,
                                  const struct instant *next)
{
    const struct job *held = state_job(state, job);
    const struct detail *detail = state_detail(state, job);
    struct instant due = {held->time, held->clock};
    if (detail && detail->progress.retrying)
        due = (struct instant){detail->progress.due, detail->progress.due_clock};
    struct job_event event = event_of(state, kind, due);
    event.next_us = next ? as_wall(state, *next) : 0;
    return event;
}

/* Whether its queue and its id are surely all the names that it has. */
static bool has_plain_names(const struct state *state, job_handle job)
{
    return !state_job(state, job)->has_label && !state_lane_of(state, job)->queue->has_had_headers;
}

void record_change(struct state *state, job_handle job, enum event_kind kind, struct text id,
                   const struct instant *next)
{
    if (!keeps_history(state))
        return;
    struct job_event event = change_of(state, job, kind, next);
    /* They spare history a read from anywhere in the journal. */
    struct text queue = state_lane_of(state, job)->queue->name.text;
    bool has_names =
        id.size && queue.size + id.size <= EVENT_RECORD_BYTES_MAX && has_plain_names(state, job);
    if (has_names) {
        event.queue = queue;
        event.id = id;
    }
    append(state, &event, has_names ? 0 : state_job(state, job)->body);
}

void replacement_begin(const struct state *state, job_handle old, struct instant next,
                       struct replacement *replacement)
{
    replacement->event = change_of(state, old, EVENT_REPLACED, &next);
    replacement->body = state_job(state, old)->body;
    replacement->has_plain_names = has_plain_names(state, old);
}

void replacement_end(struct state *state, job_handle job, const struct replacement *replacement)
{
    /* The new record is next to the event, and so is quicker to read. */
    bool has_same_names = replacement->has_plain_names && has_plain_names(state, job);
    append(state, &replacement->event,
           has_same_names ? state_job(state, job)->body : replacement->body);
}

void record_gap(struct state *state, uint64_t gap)
{
    append(state,
           &(struct job_event){
               .kind = EVENT_GAP, .steady_us = steady_now(state), .count = (int64_t)gap},
           0);
}

/* The turn that it causes does the rest. */
static void timer_fired(void *context, struct timer *timer)
{
    (void)context;
    (void)timer;
}

void run_history_work(struct state *state)
{
    state->history_timer.fire = timer_fired;
    set_timer(state, &state->history_timer, history_run(state->history, steady_now(state)));
}
