/* The commands that name one job. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/page.h"
#include "daemon/engine/state/clock.h"

/* The job to change, with room for the change. On 0 the handler returns `*step`. */
static job_handle job_to_change(struct client *client, enum step *step)
{
    job_handle job = find_job(client->state, client->command->digest);
    if (job && !state_has_ended(state_job(client->state, job)->state))
        return find_room(client, JOB_CHANGE_BYTES_MAX, USE_STATUS, step) ? job : 0;
    *step = answer_not_found(client);
    return 0;
}

enum step run_cancel(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    enum step step = STEP_DONE;
    job_handle job = job_to_change(client, &step);
    if (!job)
        return step;
    bool late = may_have_started(state, state_job(state, job));
    store_count(&state->store, state_lane_of(state, job)->queue, COUNTER_CANCELLED);
    record_change(state, job, EVENT_CANCELLED, request->id, NULL);
    end_job(state, job, STATE_CANCELLED);
    return answer(client, (struct result){.is_late = late});
}

enum step run_move(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    struct instant time;
    struct error err;
    const struct zone *zone;
    enum step step = STEP_DONE;
    if (!resolve_zone(client, request, &zone, &step))
        return step;
    if (!resolve_when(client, request->when, zone, &time, &err))
        return answer_error(client, &err);
    job_handle job = job_to_change(client, &step);
    if (!job)
        return step;
    struct job_status status = status_of(state, job);
    if (!request_number(request, OPTION_DRY_RUN, 0)) {
        record_change(state, job, EVENT_MOVED, request->id, &time);
        refire_job(state, job, &status, time, LAST_ERROR_CLEAR, TEXT(""));
    }
    return answer(client, (struct result){.is_late = status.late,
                                          .number = as_wall_ms(state, time),
                                          .data = request->id});
}

static enum step send_job(struct client *client)
{
    return page_catch_up(client) ? page_send(client, (struct result){0}) : page_again(client);
}

enum step run_get(struct client *client, const struct request *request)
{
    if (client->progress)
        return send_job(client);
    job_handle job = find_job(client->state, client->command->digest);
    if (!job)
        return answer_not_found(client);
    struct view view;
    struct error err;
    enum retrieval read = view_read(client->state, request, job, VIEW_GET, &view, &err);
    if (read != RETRIEVAL_DONE)
        return wait_on_read(client, read, &err);
    page_open(client);
    page_add_job(client, &view);
    return send_job(client);
}
