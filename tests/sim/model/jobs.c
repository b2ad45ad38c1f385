/* PUT, RESTORE, CANCEL, MOVE and UPDATE. */

#include "daemon/engine/state/series.h"
#include "tests/sim/model/model.h"

#include "protocol/names.h"

/* Many PUTs at one instant take the sequence numbers of the instants after it. */
enum { SEQUENCE_LEAD_US_MAX = 10000 };

static bool says_late(const struct model_job *job, const struct outcome *outcome)
{
    bool is_late = outcome->reply && g_str_has_suffix(outcome->reply, " late");
    if (outcome->reply)
        model_check_late(job, is_late);
    return is_late;
}

static void draft_past(const struct request *request, struct model_job *job)
{
    enum job_state state = (enum job_state)request_number(request, OPTION_STATE, STATE_WAITING);
    job->attempts = request_number(request, OPTION_TRIED, 0);
    job->error = model_intern(request_text(request, OPTION_REASON));
    job->was_leased = request_number(request, OPTION_LATE, 0) || job->attempts ||
                      state == STATE_LEASED || state == STATE_DEAD;
    job->fired = request_number(request, OPTION_FIRED, 0);
    job->is_stored_as_started = state == STATE_LEASED;
    job->attempts -= state == STATE_LEASED && job->attempts;
    if (state >= STATE_DEAD) {
        job->state = state;
        job->since = state == STATE_DEAD ? 0 : model.now[STEADY_CLOCK];
    } else if (request_has(request, OPTION_RETRY_AT)) {
        job->is_retrying = true;
        job->time = (struct instant){request_number(request, OPTION_RETRY_AT, 0), WALL_CLOCK};
    }
}

static struct model_job draft(const struct model_client *client, const struct request *request)
{
    struct model_job job = {
        .exists = true,
        .payload_hash = model_hash(request->payload),
        .payload_size = request->payload.size,
        .route = model_route_of(request),
        .attempts_max = request_number(request, OPTION_ATTEMPTS, 0),
        .expires_us = request_number(request, OPTION_EXPIRES, 0),
        .every_us = request_number(request, OPTION_EVERY, 0),
        .cron = model_intern(request_text(request, OPTION_CRON)),
        .zone = model_intern(request_text(request, OPTION_TZ)),
        .group = model_intern(request_text(request, OPTION_GROUP)),
        .backoff = model_intern(request_text(request, OPTION_BACKOFF)),
        .jitter_us = request_number(request, OPTION_JITTER, 0),
        .until_us = request_when(request, OPTION_UNTIL).us,
        .firings_max = request_number(request, OPTION_AMOUNT, 0),
        .missed = request_number(request, OPTION_MISSED, MISSED_ONCE),
        .due = model_when(client, request),
        .timed_batch = model.batch,
    };
    if (request_number(request, OPTION_CLOCK, WALL_CLOCK) == STEADY_CLOCK)
        job.due = (struct instant){model_steady(job.due), STEADY_CLOCK};
    if (job.cron && request->verb == VERB_PUT)
        job.due = (struct instant){model_cron_after(&job, model_wall(job.due) - 1), WALL_CLOCK};
    /* The spread of jitter has its own test. */
    job.offset_us = jitter_of(&(struct record){
        .queue = request->queue,
        .job = {request->id, .options = &(struct job_options){.jitter_us = job.jitter_us}}});
    job.due.us += request->verb == VERB_PUT ? job.offset_us : 0;
    job.anchor = (struct instant){job.due.us - job.offset_us, job.due.clock};
    if (job.cron)
        job.anchor = (struct instant){model_wall(job.anchor), WALL_CLOCK};
    if (request->verb == VERB_PUT && model_skip_time(&job) <= model.now[STEADY_CLOCK])
        job.due = model_next_firing(&job, true);
    job.time = job.due;
    if (request->verb == VERB_RESTORE)
        draft_past(request, &job);
    return job;
}

static bool replaces(const struct request *request, const struct model_job *old, struct instant due)
{
    int64_t rule = request_number(request, OPTION_IF_EXISTS, IF_EXISTS_KEEP);
    return request->verb == VERB_PUT &&
           (old->state == STATE_DEAD || rule == IF_EXISTS_REPLACE ||
            (rule == IF_EXISTS_UPDATE && old->state == STATE_WAITING) ||
            (rule == IF_EXISTS_LATER && model_steady(due) > model_steady(old->due)));
}

static void keep_firing(struct model_job *job, const struct model_job *new,
                        const struct outcome *outcome)
{
    model_touch_firing(job);
    job->payload_hash = new->payload_hash;
    job->payload_size = new->payload_size;
    job->route = new->route;
    job->attempts_max = new->attempts_max;
    job->expires_us = new->expires_us;
    job->anchor = new->anchor;
    job->group = new->group;
    if (job->lease)
        job->lease->later_groups |= model_group_bit(job->group);
    job->backoff = new->backoff;
    job->jitter_us = new->jitter_us;
    job->offset_us = new->offset_us;
    job->until_us = new->until_us;
    job->firings_max = new->firings_max;
    job->missed = new->missed;
    job->fired = new->fired;
    job->timed_batch = model.batch;
    job->is_stored_as_started |= job->lease != NULL;
    if (outcome->status.progress.error_is_lost)
        job->error = model_some_error;
}

/* For if-exists=update: the phase and the count stay. */
static void carry_on(const struct model_job *old, struct model_job *new)
{
    new->fired = old->fired;
    new->anchor = old->anchor;
    int64_t due = old->anchor.clock == WALL_CLOCK ? model_wall(old->due) : model_steady(old->due);
    if ((old->every_us || old->cron) && new->offset_us != old->offset_us)
        new->anchor.us = model_time_after(old, due) - old->offset_us;
}

void model_put(struct model_client *client, const struct request *request,
               const struct outcome *outcome)
{
    struct model_queue *queue = model_queue(request->queue);
    struct model_job *job = model_job(queue, request->id);
    insist(request_has(request, OPTION_ID) || !job->put_number, "the made id %s is used again",
           job->id);
    struct model_job new = draft(client, request);
    if (job->exists && !replaces(request, job, new.due)) {
        bool ended = job->state >= STATE_DONE;
        model_expect(outcome, "EXISTS %s %lld%s%s", job->id, model_wall_ms(job->due),
                     ended ? " " : "", ended ? state_name(job->state) : "");
        return;
    }
    const char *rest = "";
    new.lineage = job->exists ? job->lineage : model_allocate(sizeof *new.lineage);
    if (job->exists) {
        rest = says_late(job, outcome) ? " replaced late" : " replaced";
        new.was_leased = job->was_leased;
        new.was_in_crash = job->was_in_crash;
    }
    bool updates = request_number(request, OPTION_IF_EXISTS, IF_EXISTS_KEEP) == IF_EXISTS_UPDATE;
    if (job->exists && job->state == STATE_WAITING && new.every_us == job->every_us &&
        (new.cron == job->cron) &&
        (updates || ((new.every_us || new.cron) && model_has_come(job->due)))) {
        if (updates)
            carry_on(job, &new);
        else
            model_note(job, EVENT_REPLACED);
        model_expect(outcome, "OK %s %lld%s", job->id, model_wall_ms(job->due), rest);
        keep_firing(job, &new, outcome);
        return;
    }
    model_expect(outcome, "OK %s %lld%s", job->id, model_wall_ms(new.due), rest);

    if (job->exists && !state_has_ended(job->state))
        model_note(job, EVENT_REPLACED);
    new.queue = queue;
    new.id = job->id;
    new.put_number = ++model.puts;
    new.put_at = (int64_t)(outcome->status.sequence / SEQUENCES_PER_US);
    insist(ABS(new.put_at - model.now[STEADY_CLOCK]) <= SEQUENCE_LEAD_US_MAX,
           "a job's sequence number is not the time of its PUT");
    new.firing = model_allocate(sizeof *new.firing);
    new.put_by = client;
    new.put_reply = client->replies_decided + 1;
    if (outcome->status.progress.error_is_lost)
        new.error = model_some_error;
    model_touch_job(job);
    new.stale_lease = job->exists ? job->stale_lease : NULL;
    *job = new;
    model_clocks_stored();
}

static struct model_job *pending_job(const struct request *request, const struct outcome *outcome)
{
    struct model_job *job = model_job(model_queue(request->queue), request->id);
    if (job->exists && !state_has_ended(job->state))
        return job;
    model_expect(outcome, "NOT_FOUND");
    return NULL;
}

void model_cancel(struct model_client *client, const struct request *request,
                  const struct outcome *outcome)
{
    (void)client;
    struct model_job *job = pending_job(request, outcome);
    if (!job)
        return;
    model_expect(outcome, "OK%s", says_late(job, outcome) ? " late" : "");
    model_note(job, EVENT_CANCELLED);
    model_touch_job(job);
    model_end_job(job, STATE_CANCELLED);
}

void model_move(struct model_client *client, const struct request *request,
                const struct outcome *outcome)
{
    struct model_job *job = pending_job(request, outcome);
    if (!job)
        return;
    struct instant time = model_when(client, request);
    model_expect(outcome, "OK %s %lld%s", job->id, model_wall_ms(time),
                 says_late(job, outcome) ? " late" : "");
    model_note(job, EVENT_MOVED);
    model_touch_job(job);
    model_refire(job, time);
    job->error = NULL;
}

void model_update(struct model_client *client, const struct request *request,
                  const struct outcome *outcome)
{
    (void)client;
    struct model_job *job = pending_job(request, outcome);
    if (!job)
        return;
    model_expect(outcome, "OK %s %lld%s", job->id, model_wall_ms(job->due),
                 says_late(job, outcome) ? " late" : "");
    struct model_job new = *job;
    if (request_has(request, OPTION_PAYLOAD) || request_has(request, OPTION_BYTES)) {
        new.payload_hash = model_hash(request->payload);
        new.payload_size = request->payload.size;
    }
    if (request_has(request, OPTION_GROUP))
        new.group = model_intern(request_text(request, OPTION_GROUP));
    if (request_has(request, OPTION_BACKOFF))
        new.backoff = model_intern(request_text(request, OPTION_BACKOFF));
    if (request_has(request, OPTION_ATTEMPTS))
        new.attempts_max = request_number(request, OPTION_ATTEMPTS, 0);
    if (request_has(request, OPTION_EXPIRES))
        new.expires_us = request_number(request, OPTION_EXPIRES, 0);
    if (model_route_of(request).destination ||
        request_has(request, job->route.url ? OPTION_URL : OPTION_ENDPOINT))
        new.route = model_route_of(request);
    keep_firing(job, &new, outcome);
}
