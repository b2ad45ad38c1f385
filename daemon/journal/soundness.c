#include "daemon/journal/soundness.h"

#include "protocol/names.h"

/* Far beyond any real time, and small enough that no sum of a few overflows. */
#define TIME_US_MAX (INT64_C(1) << 59)

static bool is_time(int64_t us)
{
    return us >= -TIME_US_MAX && us <= TIME_US_MAX;
}

static bool is_within(int64_t number, int64_t most)
{
    return number >= 0 && number <= most;
}

static bool is_route(struct route route)
{
    return route.url.size <= URL_BYTES_MAX && (!route.url.size || route.destination.size);
}

static bool is_status(const struct job_status *status)
{
    return is_time(status->time.us) && is_time(status->history.due) &&
           is_time(status->history.since);
}

static bool are_options(const struct job_options *options)
{
    return is_within(options->attempts, ATTEMPTS_MAX) &&
           is_within(options->expires_us, DURATION_US_MAX) &&
           is_within(options->every_us, DURATION_US_MAX) && is_time(options->anchor.us) &&
           is_within(options->anchor.clock, WALL_CLOCK) && text_is_printable(options->type) &&
           is_route(options->route);
}

static bool are_settings(const struct settings *settings)
{
    const int64_t durations[] = {settings->backoff_us,       settings->max_backoff_us,
                                 settings->expires_us,       settings->retain_us,
                                 settings->restart_grace_us, settings->rate.per_us};
    for (size_t i = 0; i < sizeof durations / sizeof *durations; i++)
        if (!is_within(durations[i], DURATION_US_MAX))
            return false;
    return is_within(settings->attempts, ATTEMPTS_MAX) &&
           is_within(settings->rate.count, RATE_COUNT_MAX) && is_time(settings->rate_opens_at) &&
           is_route(settings->route);
}

static bool are_times(const int64_t us[CLOCK_COUNT])
{
    return is_time(us[STEADY_CLOCK]) && is_time(us[WALL_CLOCK]);
}

static bool is_plan(const struct sweep_plan *plan)
{
    return (plan->kind == SWEEP_PURGE || plan->kind == SWEEP_REVIVE) && are_times(plan->at);
}

static bool is_mark(const struct mark *mark)
{
    return is_time(mark->bias) && is_time(mark->offset) && are_times(mark->reached) &&
           mark->sequence <= SEQUENCE_MASK;
}

bool record_is_sound(const struct record *record)
{
    struct refusal refusal;
    switch (record->type) {
    case RECORD_JOB:
        return is_status(&record->status) && queue_name_check(record->queue, &refusal) &&
               job_id_check(record->job.id, &refusal) &&
               (!record->job.options || are_options(record->job.options));
    case RECORD_STATUS:
        return is_status(&record->status) && record->note.change <= NOTE_CLEAR;
    case RECORD_QUEUE:
        return queue_name_check(record->queue, &refusal) &&
               are_settings(record->of_queue.settings) &&
               (!record->of_queue.sweep || is_plan(record->of_queue.sweep));
    case RECORD_MARK:
        return is_mark(record->mark);
    default:
        return true;
    }
}
