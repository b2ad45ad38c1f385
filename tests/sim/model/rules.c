/* The life of a job, as docs/protocol.md tells it. */

#include "protocol/names.h"
#include "tests/sim/model/model.h"

enum job_state model_state(const struct model_job *job)
{
    if (job->state != STATE_WAITING)
        return job->state;
    if (job->lease)
        return STATE_LEASED;
    return model_has_come(job->time) ? STATE_READY : STATE_WAITING;
}

const char *model_destination(const struct model_job *job)
{
    return job->route.destination ? job->route.destination : job->queue->settings.route.destination;
}

int64_t model_expiry(const struct model_job *job)
{
    int64_t expires_us = job->expires_us ? job->expires_us : job->queue->settings.expires_us;
    int64_t from = later(model_steady(job->due), later(job->put_at, job->since));
    return earlier(model_skip_time(job), expires_us ? from + expires_us : NEVER);
}

bool model_is_before(const struct model_job *a, const struct model_job *b)
{
    int64_t gap = model_steady(b->time) - model_steady(a->time);
    return gap ? gap > 0 : a->put_number < b->put_number;
}

bool model_is_blocked(const struct model_job *job)
{
    return job->stale_lease && !job->stale_lease->is_over;
}

static bool awaits_first_delivery(const struct model_job *job)
{
    return job->exists && model_state(job) == STATE_READY && !job->firing->went_out &&
           !job->attempts && !job->is_retrying && !job->stale_lease && !job->is_stored_as_started;
}

bool model_overtakes(const struct model_job *job, const struct model_job *other)
{
    bool is_limited = model_limits_groups(job->queue);
    return (!is_limited || other->group == job->group) && other->queue == job->queue &&
           other->id != job->id && awaits_first_delivery(job) && awaits_first_delivery(other) &&
           model_is_before(other, job) &&
           (model_destination(other) == model_destination(job) || (is_limited && job->group)) &&
           model_expiry(other) > model.now[STEADY_CLOCK];
}

void model_check_late(const struct model_job *job, bool is_late)
{
    if (is_late)
        insist(job->was_leased || job->was_in_crash, "%s %s is called late, but never went out",
               job->queue->name, job->id);
    else
        insist(!job->was_leased && !job->lineage->was_seen,
               "promise 5: %s %s has gone out, but is not called late", job->queue->name, job->id);
}

static void start_over(struct model_job *job)
{
    job->state = STATE_WAITING;
    job->attempts = 0;
    job->has_lapsed = job->is_suspect = job->is_retrying = job->was_in_step = false;
    job->is_stored_as_started = false;
    job->timed_batch = model.batch;
}

void model_refire(struct model_job *job, struct instant time)
{
    start_over(job);
    job->due = job->time = time;
    job->firing = model_allocate(sizeof *job->firing);
    bool is_past = time.clock == WALL_CLOCK && time.us < model.now[WALL_CLOCK];
    job->since = is_past ? model.now[STEADY_CLOCK] : 0;
}

void model_revive(struct model_job *job)
{
    model_note(job, EVENT_REVIVED);
    model_touch_job(job);
    start_over(job);
    job->firing->went_out = true;
    job->firing->held_group = NULL;
    job->since = model.now[STEADY_CLOCK];
    job->is_retrying = job->group && job->queue->settings.group_concurrency == 1;
    if (job->is_retrying)
        job->time = (struct instant){job->since + 1, STEADY_CLOCK};
}

void model_end_job(struct model_job *job, enum job_state state)
{
    job->state = state;
    job->time = job->due;
    job->is_retrying = false;
    if (state == STATE_DEAD)
        return;
    job->since = model.now[STEADY_CLOCK];
    job->exists = job->queue->settings.retain_us != 0;
}

static void end_firing_as(struct model_job *job, enum job_state state)
{
    bool was_skipped = state == STATE_EXPIRED && model_expiry(job) == model_skip_time(job);
    if (!was_skipped)
        model_note(job, state == STATE_DONE   ? EVENT_DONE
                        : state == STATE_DEAD ? EVENT_DEAD
                                              : EVENT_EXPIRED);
    if (!job->every_us && !job->cron) {
        model_end_job(job, state);
        return;
    }
    struct instant next = model_next_firing(job, was_skipped);
    bool goes_on = model_series_includes(job, next, job->fired + !was_skipped);
    job->fired += !was_skipped && (goes_on || state != STATE_DEAD);
    if (!goes_on) {
        model_end_job(job, state);
        return;
    }
    if (state == STATE_EXPIRED && !was_skipped)
        job->error = model_some_error;
    model_refire(job, next);
}

struct waits {
    int64_t low, high;
};

static struct waits backoff_of(const struct model_job *job, int64_t attempts, int64_t asked_us)
{
    const struct model_settings *settings = &job->queue->settings;
    if (job->backoff) {
        int64_t wait = later(asked_us, durations_at(text_of(job->backoff), (size_t)attempts - 1));
        return (struct waits){wait, wait};
    }
    int64_t first = setting_or(settings->backoff_us, BACKOFF_US_DEFAULT);
    int64_t most = setting_or(settings->max_backoff_us, later(first, MAX_BACKOFF_US_DEFAULT));
    int64_t usual = first;
    for (int64_t attempt = 1; attempt < attempts && usual < most; attempt++)
        usual *= 2;
    return (struct waits){later(asked_us, earlier(usual, most / 5 * 4)) - 5,
                          later(asked_us, earlier(usual + usual / 4, most))};
}

static void retry(struct model_job *job, int64_t attempt, const struct ending *ending,
                  const struct job_status *stored)
{
    int64_t now = model.now[STEADY_CLOCK];
    int64_t asked_us = model_steady(ending->retry) - now;
    struct waits waits = ending->kind == ENDING_DEFERRED
                             ? (struct waits){asked_us, asked_us}
                             : backoff_of(job, attempt, ending->retry.us);
    int64_t next_us = NEVER;
    if ((job->every_us || job->cron) && job->missed != MISSED_ALL &&
        model_series_includes(job, model_next_firing(job, false), job->fired + 1))
        next_us = model_steady(model_next_firing(job, false)) - now;
    if (!stored->progress.retrying) {
        insist(waits.high >= next_us, "%s %s is not retried", job->queue->name, job->id);
        end_firing_as(job, STATE_DEAD);
        return;
    }
    int64_t wait = model_steady(stored->time) - now;
    insist(wait >= waits.low && wait <= waits.high && wait < next_us &&
               stored->time.clock ==
                   (ending->kind == ENDING_DEFERRED ? ending->retry.clock : STEADY_CLOCK),
           "%s %s is to be retried after %lld us, not %lld to %lld and before its next firing",
           job->queue->name, job->id, (long long)wait, (long long)waits.low, (long long)waits.high);
    job->time = stored->time;
    job->is_retrying = true;
}

void model_settle(struct model_job *job, const struct ending *ending,
                  const struct job_status *stored)
{
    model_touch_job(job);
    job->stale_lease = NULL;
    enum ending_kind kind = ending->kind;
    job->is_stored_as_started |= job->group != NULL;
    if (kind == ENDING_RELEASED) {
        job->is_retrying |= ending->retry.us != 0;
        job->time = ending->retry.us ? ending->retry : job->time;
        return;
    }
    int64_t attempt = ++job->attempts;
    if (kind == ENDING_DONE) {
        end_firing_as(job, STATE_DONE);
        return;
    }
    model_note(job, EVENT_FAILED);
    insist(!stored->progress.error_is_lost || world_lacks_disk(), "an error's text is dropped");
    job->error = ending->error.size && !stored->progress.error_is_lost ? ending->error.data
                                                                       : model_some_error;
    int64_t most =
        setting_or(job->attempts_max, setting_or(job->queue->settings.attempts, ATTEMPTS_DEFAULT));
    bool is_shared = kind == ENDING_HELD_UP || kind == ENDING_ABANDONED;
    bool is_unanswered = is_shared || kind == ENDING_LAPSED;
    if (kind == ENDING_FATAL || (attempt >= most && !is_shared)) {
        end_firing_as(job, STATE_DEAD);
        return;
    }
    job->attempts -= attempt >= most;
    bool had_lapsed = job->has_lapsed;
    job->has_lapsed |= is_unanswered;
    job->is_suspect = kind == ENDING_ABANDONED ? had_lapsed : is_unanswered && job->is_suspect;
    if (kind != ENDING_ABANDONED && (had_lapsed || !is_unanswered))
        retry(job, attempt, ending, stored);
}

void model_acknowledge_late(struct model_job *job)
{
    model_touch_job(job);
    job->was_leased = true;
    job->attempts = later(1, job->attempts);
    end_firing_as(job, STATE_DONE);
}

void model_job_changes(struct model_job *job, const struct job_status *status)
{
    const char *queue = job->queue->name;
    int64_t now = model.now[STEADY_CLOCK];
    insist(job->exists, "promise 5: %s %s is gone, yet the engine changes it", queue, job->id);
    if (job->lease) {
        insist(job->lease->is_over, "promise 4: %s %s is taken from its holder", queue, job->id);
        model_settle(job, &job->lease->ending, status ? status : &(struct job_status){0});
    } else if (state_has_ended(job->state)) {
        insist(job->since + job->queue->settings.retain_us <= now, "%s %s is forgotten early",
               queue, job->id);
        model_touch_job(job);
        job->exists = false;
    } else {
        insist(job->state == STATE_WAITING && model_expiry(job) <= now,
               "promise 4: %s %s is ended or changed for no reason", queue, job->id);
        model_touch_job(job);
        end_firing_as(job, STATE_EXPIRED);
    }
    const char *expected = job->exists ? state_name(job->state) : "gone";
    const char *stored = status ? state_name(status->state) : "gone";
    if (status && status->state == STATE_READY)
        stored = state_name(STATE_WAITING);
    trace("engine: %s %s is now %s", queue, job->id, stored);
    insist(strcmp(expected, stored) == 0, "promise 4: %s %s is %s, and should be %s", queue,
           job->id, stored, expected);
}
