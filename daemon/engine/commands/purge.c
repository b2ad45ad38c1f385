/* PURGE and REVIVE: a sweep of each queue that they span, one after another. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/queue_range.h"
#include "daemon/engine/state/changes.h"
#include "daemon/engine/state/job.h"
#include "daemon/engine/state/sweep.h"

struct sweeping {
    struct sweep_watcher watcher;
    struct queue_range range;
    size_t name_size;
    char name[QUEUE_NAME_BYTES_MAX]; /* of the last queue that it has come to */
};

static void deinit(void *progress)
{
    struct sweeping *sweeping = progress;
    sweep_unwatch(&sweeping->watcher);
    queue_range_deinit(&sweeping->range);
}

static bool may_have_matches(struct state *state, const struct queue *queue, struct text group)
{
    struct store *store = &state->store;
    return group.size ? group_size(&store->groups, &store->jobs,
                                   group_in_queue(digest_of_group(state, group), queue)) != 0
                      : queue_is_in_use(queue);
}

static enum step sweep_next(struct client *client, const struct request *request,
                            struct sweeping *sweeping)
{
    struct state *state = client->state;
    struct text last = {sweeping->name, sweeping->name_size};
    struct queue *queue = sweeping->watcher.sweep
                              ? store_find_queue(&state->store, last)
                              : queue_range_next(state, request, &sweeping->range, last);
    if (!queue)
        return answer(client, (struct result){.number = sweeping->watcher.count});
    if (queue->sweep)
        return wait_on_sweep(client, queue);
    struct sweep_plan plan = {request->verb == VERB_PURGE ? SWEEP_PURGE : SWEEP_REVIVE,
                              states_of(request), .prefix = request_text(request, OPTION_PREFIX),
                              .group = request_text(request, OPTION_GROUP)};
    budget_spend(&state->budget, 1);
    if (may_have_matches(state, queue, plan.group)) {
        enum step step = STEP_DONE;
        if (!find_room(client, JOB_CHANGE_BYTES_MAX, USE_STATUS, &step))
            return step;
        client->has_taken_effect = true;
        sweep_start(state, queue, plan, &sweeping->watcher);
        OBSERVE(state, sweep_started, client->consumer.session, queue->name.text);
        /* A small group is done with at once. */
        sweep_run(state, queue);
    }
    sweeping->name_size = (size_t)(text_put(sweeping->name, queue->name.text) - sweeping->name);
    return STEP_AGAIN;
}

enum step run_purge(struct client *client, const struct request *request)
{
    if (request_number(request, OPTION_DRY_RUN, 0))
        return run_list(client, request);
    struct sweeping *sweeping = client->progress;
    if (!sweeping) {
        sweeping = begin_progress(client, sizeof *sweeping, deinit);
        queue_range_init(client->state, request, &sweeping->range);
    }
    enum step step = STEP_DONE;
    do
        step = sweep_next(client, request, sweeping);
    while (step == STEP_AGAIN && budget_is_left(&client->state->budget));
    return step;
}

enum step run_revive(struct client *client, const struct request *request)
{
    if (!request->id.size)
        return run_purge(client, request);
    struct state *state = client->state;
    job_handle job = find_job(state, client->command->digest);
    struct text group = request_text(request, OPTION_GROUP);
    if (!job || state_job(state, job)->state != STATE_DEAD ||
        !text_starts_with(request->id, request_text(request, OPTION_PREFIX)) ||
        (group.size && !job_is_in_group(&state->store.jobs, job,
                                        group_in_queue(digest_of_group(state, group),
                                                       state_lane_of(state, job)->queue))))
        return answer_ok(client);
    if (!request_number(request, OPTION_DRY_RUN, 0)) {
        enum step step = STEP_DONE;
        if (!find_room(client, JOB_CHANGE_BYTES_MAX, USE_STATUS, &step))
            return step;
        revive_job(state, job, steady_now(state));
    }
    return answer(client, (struct result){.number = 1});
}
