/* UPDATE: a new record for a job, made from its old one. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/draft.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/state/changes.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/series.h"

#define PAYLOAD_OPTIONS (OPTION_BIT(OPTION_PAYLOAD) | OPTION_BIT(OPTION_BYTES))
#define END_OPTIONS (OPTION_BIT(OPTION_UNTIL) | OPTION_BIT(OPTION_AMOUNT))

/* Room comes before the old record is read, as reserving it spoils what has been read. */
static size_t bytes_max(const struct state *state, const struct request *request, job_handle job,
                        struct text last_error)
{
    struct job_options named = {.start.us = 1};
    fields_take(job_fields, &named, request);
    struct record added = {RECORD_JOB, .job = {.payload = request->payload, .options = &named}};
    size_t kept = journal_record_size(state_job(state, job)->body);
    if (request->given & PAYLOAD_OPTIONS)
        kept = MIN(kept, RECORD_HEAD_BYTES_MAX);
    return kept + record_bytes_max(&added) + ORIGIN_BYTES_MAX + 2 * (size_t)JOB_CHANGE_BYTES_MAX +
           last_error.size;
}

static bool draft_update(struct client *client, const struct request *request,
                         const struct zone *zone, job_handle job, const struct record *old,
                         struct draft *draft, struct error *err)
{
    struct state *state = client->state;
    draft->record = *old;
    draft->options = old->job.options ? *old->job.options : (struct job_options){0};
    if (draft->options.url.size && !(request->rights & RIGHT_WEBHOOK))
        return error_set(err, ERROR_DENIED,
                         "this job has a URL of its own, so UPDATE needs the webhook right, which "
                         "the token lacks");
    if (request->given & PAYLOAD_OPTIONS)
        draft->record.job.payload = request->payload;
    if (!draft_take_options(client, request, zone, draft, err) ||
        !draft_check(client, request, draft, err))
        return false;
    draft_keep_firing(state, draft, job, jitter_of(old));
    bool keeps_time = request->when.kind == WHEN_ABSENT;
    return (!keeps_time || !(request->given & END_OPTIONS) || draft_check_end(state, draft, err)) &&
           limits_allow(state, request->queue, draft->options.destination, err);
}

/* With a <when>, which only HTTP gives it, it is also a MOVE. */
enum step run_update(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    job_handle job = find_job(state, client->command->digest);
    if (!job || state_has_ended(state_job(state, job)->state))
        return answer_not_found(client);
    const struct zone *zone;
    enum step step = STEP_DONE;
    if (!resolve_zone(client, request, &zone, &step))
        return step;
    bool moves = request->when.kind != WHEN_ABSENT;
    struct instant time = {0};
    struct error err;
    if (moves && !resolve_when(client, request->when, zone, &time, &err))
        return answer_error(client, &err);

    struct draft draft;
    enum retrieval read =
        read_last_error(state, job, draft.last_error_room, &draft.last_error, &err);
    if (read != RETRIEVAL_DONE)
        return wait_on_read(client, read, &err);
    size_t size = bytes_max(state, request, job, draft.last_error);
    if (!find_room(client, size, USE_NEW_JOB, &step))
        return step;
    struct decoded old;
    read = read_record(state, state_job(state, job)->body,
                       request->given & PAYLOAD_OPTIONS ? CHECK_HEAD : CHECK_ALL, &old, &err);
    if (read != RETRIEVAL_DONE)
        return wait_on_read(client, read, &err);
    if (!draft_update(client, request, zone, job, &old.record, &draft, &err))
        return answer_error(client, &err);

    struct job_status *status = &draft.record.status;
    rewrite_job(state, job, &draft.record);
    log_step(state, job, request->id, "updated");
    if (moves) {
        record_change(state, job, EVENT_MOVED, request->id, &time);
        refire_job(state, job, status, time, LAST_ERROR_CLEAR, TEXT(""));
    } else {
        draft_store_last_error(state, &draft, job);
    }
    spend_bytes(state, size);
    return answer(client, (struct result){.is_late = status->late,
                                          .number = as_wall_ms(state, status_due(status)),
                                          .data = request->id});
}
