#include "daemon/engine/commands/search.h"

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/state/job.h"

#include <stdlib.h>

enum { SELECTED_MAX = 512, STEPS_PER_PEEK = 4 };
#define PLACE_BYTES (offsetof(struct position, job.queue) - offsetof(struct position, job))

/* A group's jobs are not kept by time. So a pass over them all selects the earliest that are left.
 */
struct selection {
    enum { SELECTION_NONE, SELECTION_UNDER_WAY, SELECTION_MADE, SELECTION_NOT_WORTH_IT } stage;
    uint64_t after; /* the sequence number that the pass has come to */
    size_t count, next;
    struct selected {
        struct key key;
        struct digest digest;
    } jobs[];
};

struct search {
    struct state *state;
    struct position *position;
    uint32_t states;
    struct instant from, to; /* LONG_AGO and NEVER, on the steady clock, if they are not given */
    int64_t page_size;
    struct queue_range range;
    bool is_past_queue; /* of its position */
    struct digest group_name;
    struct selection *selection; /* NULL without a group */
};

bool refuse_cursor(struct error *err)
{
    return error_set(
        err, ERROR_SYNTAX,
        "that is not a cursor; after= takes the \"next\" of the page before, as it came");
}

static bool is_sane(const struct position *position, const struct request *request)
{
    const int64_t most = INT64_MAX / 4;
    return position->size >= PLACE_BYTES && position->size <= PLACE_BYTES + QUEUE_NAME_BYTES_MAX &&
           (position->size > PLACE_BYTES) == request->queue_is_prefix &&
           position->job.offset > -most && position->job.offset < most &&
           position->job.key.time > -most && position->job.key.time < most;
}

static int64_t steady_time(const struct search *search, struct instant time)
{
    return time.clock == WALL_CLOCK ? time.us - search->position->job.offset : time.us;
}

static void enter_queue(struct search *search, struct text name)
{
    struct position *position = search->position;
    position->job.offset = search->state->checkpoint.offset;
    position->job.sequence = search->state->checkpoint.sequence;
    position->job.key = (struct key){steady_time(search, search->from), 0};
    position->size = PLACE_BYTES + name.size;
    text_put(position->job.queue, name);
    search->is_past_queue = false;
    if (search->selection)
        search->selection->stage = SELECTION_NONE;
}

static bool resolve_bound(const struct client *client, const struct request *request,
                          enum option_name option, struct instant *time, struct error *err)
{
    return !request_has(request, option) ||
           resolve_when(client, request_when(request, option), NULL, time, err);
}

struct search *search_create(struct client *client, const struct request *request, uint32_t states,
                             struct position *position, struct error *err)
{
    struct state *state = client->state;
    struct instant from = {LONG_AGO, STEADY_CLOCK}, to = {NEVER, STEADY_CLOCK};
    if ((position->size && !is_sane(position, request) && !refuse_cursor(err)) ||
        !resolve_bound(client, request, OPTION_FROM, &from, err) ||
        !resolve_bound(client, request, OPTION_TO, &to, err))
        return NULL;
    struct search *search = memory_resize(&state->store.memory, NULL, sizeof *search);
    *search = (struct search){
        state, position, states,
        from,  to,       .page_size = request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT)};
    queue_range_init(state, request, &search->range);
    if (request_has(request, OPTION_GROUP)) {
        search->group_name = digest_of_group(state, request_text(request, OPTION_GROUP));
        search->selection =
            memory_resize(&state->store.memory, NULL,
                          sizeof(struct selection) + SELECTED_MAX * sizeof(struct selected));
        *search->selection = (struct selection){0};
    }
    if (!position->size)
        enter_queue(search, TEXT(""));
    return search;
}

void search_destroy(struct search *search)
{
    if (!search)
        return;
    queue_range_deinit(&search->range);
    free(search->selection);
    free(search);
}

struct queue *search_queue(struct search *search, const struct request *request)
{
    struct store *store = &search->state->store;
    if (!request->queue_is_prefix)
        return search->is_past_queue ? NULL : store_find_queue(store, request->queue);
    struct text name = {search->position->job.queue, search->position->size - PLACE_BYTES};
    /* A cursor may name any queue, even one that the token does not reach. */
    struct queue *queue = search->is_past_queue || !text_starts_with(name, request->queue)
                              ? NULL
                              : store_find_queue(store, name);
    if (!queue && (queue = queue_range_next(search->state, request, &search->range, name)))
        enter_queue(search, queue->name.text);
    return queue;
}

static struct key key_in(const struct search *search, job_handle job)
{
    return steady_key(state_job(search->state, job), search->position->job.offset);
}

void search_pass(struct search *search, job_handle job)
{
    search->position->job.key = key_in(search, job);
}

static bool matches(const struct search *search, struct digest group, job_handle job)
{
    const struct state *state = search->state;
    struct key key = key_in(search, job);
    /* Later jobs are left out, or a walk would never end beside producers that are faster. */
    return key.sequence <= search->position->job.sequence &&
           key_before(search->position->job.key, key) &&
           key.time <= steady_time(search, search->to) &&
           search->states & STATE_BIT(present_state(state, job)) &&
           (!search->selection || job_is_in_group(&state->store.jobs, job, group));
}

static size_t walk_on(struct search *search, struct queue *queue, struct digest group,
                      job_handle out[WALK_STEP_MAX])
{
    struct state *state = search->state;
    struct walk walk = {search->states,
                        {steady_now(state), state->now[WALL_CLOCK]},
                        search->position->job.offset,
                        .after = search->position->job.key};
    size_t found = walk_peek(&walk, queue, &state->store.jobs, out), count = 0;
    job_handle last = found ? out[found - 1] : 0;
    for (size_t at = 0; at < found; at++)
        if (matches(search, group, out[at]))
            out[count++] = out[at];
    if (!count && found == WALK_STEP_MAX &&
        key_in(search, last).time <= steady_time(search, search->to))
        search_pass(search, last);
    else
        search->is_past_queue = !count;
    return count;
}

static void select_job(struct selection *selection, struct selected job)
{
    size_t low = 0;
    for (size_t high = selection->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (key_before(job.key, selection->jobs[middle].key))
            high = middle;
        else
            low = middle + 1;
    }
    if (low == SELECTED_MAX)
        return;
    selection->count += selection->count < SELECTED_MAX;
    memmove(selection->jobs + low + 1, selection->jobs + low,
            (selection->count - 1 - low) * sizeof job);
    selection->jobs[low] = job;
}

/* A pass looks at all of the group's jobs, and a walk at the queue's until it has filled a page. */
static bool is_worth_selecting(const struct search *search, const struct queue *queue,
                               struct digest group)
{
    struct store *store = &search->state->store;
    uint64_t size = group_size(&store->groups, &store->jobs, group), of_queue = 0;
    for (int job_state = 0; job_state < STATE_COUNT; job_state++)
        of_queue += queue->tally.jobs[job_state];
    return size * size <= of_queue * (uint64_t)earlier(SELECTED_MAX, search->page_size);
}

static void select_on(struct search *search, const struct queue *queue, struct digest group)
{
    struct state *state = search->state;
    struct selection *selection = search->selection;
    bool is_first = selection->stage == SELECTION_NONE, is_over;
    if (is_first)
        *selection = (struct selection){.stage = SELECTION_UNDER_WAY};
    job_handle jobs[WALK_STEP_MAX];
    size_t count = group_peek(&state->store.groups, &state->store.jobs, group, &selection->after,
                              jobs, &is_over);
    for (size_t at = 0; at < count; at++)
        if (matches(search, group, jobs[at]))
            select_job(selection, (struct selected){key_in(search, jobs[at]),
                                                    state_job(state, jobs[at])->digest});
    budget_spend(&state->budget, count / 2);
    if (is_over || selection->after > search->position->job.sequence)
        selection->stage = SELECTION_MADE;
    else if (is_first && !is_worth_selecting(search, queue, group))
        selection->stage = SELECTION_NOT_WORTH_IT;
}

/* Those that have moved or gone since they were selected are left out. */
static size_t take_selected(struct search *search, struct digest group,
                            job_handle out[WALK_STEP_MAX])
{
    struct selection *selection = search->selection;
    size_t count = 0;
    for (size_t at = selection->next; at < selection->count && count < WALK_STEP_MAX; at++) {
        const struct selected *selected = &selection->jobs[at];
        job_handle job = find_job(search->state, selected->digest);
        struct key key = job ? key_in(search, job) : KEY_FIRST;
        if (job && key.time == selected->key.time && key.sequence == selected->key.sequence &&
            matches(search, group, job))
            out[count++] = job;
        else if (!count)
            selection->next = at + 1;
    }
    if (!count && selection->count == SELECTED_MAX) {
        search->position->job.key = selection->jobs[SELECTED_MAX - 1].key;
        selection->stage = SELECTION_NONE;
    } else {
        search->is_past_queue = !count;
    }
    return count;
}

size_t search_peek(struct search *search, struct queue *queue, job_handle out[WALK_STEP_MAX])
{
    const struct selection *selection = search->selection;
    struct digest group = group_in_queue(search->group_name, queue);
    budget_spend(&search->state->budget, STEPS_PER_PEEK);
    if (!selection || selection->stage == SELECTION_NOT_WORTH_IT)
        return walk_on(search, queue, group, out);
    if (selection->stage != SELECTION_MADE)
        select_on(search, queue, group);
    return selection->stage == SELECTION_MADE ? take_selected(search, group, out) : 0;
}
