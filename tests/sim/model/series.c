/* When a series fires. */

#include "tests/sim/model/model.h"

#include "daemon/calendar/calendar.h"

/* The calendar has its own tests. */
int64_t model_cron_after(const struct model_job *job, int64_t wall)
{
    const struct zone *zone = NULL;
    struct cron cron;
    struct error err;
    insist(cron_parse(text_of(job->cron), &cron, &err) &&
               (!job->zone || zones_find(zones_create(), text_of(job->zone), &zone, &err)),
           "%s", err.message);
    return cron_next(&cron, zone, wall);
}

static int64_t on_its_clock(const struct model_job *job, struct instant time)
{
    return job->anchor.clock == WALL_CLOCK ? model_wall(time) : model_steady(time);
}

int64_t model_time_after(const struct model_job *job, int64_t after)
{
    after -= job->offset_us;
    if (job->cron)
        return model_cron_after(job, later(after, job->anchor.us - 1)) + job->offset_us;
    int64_t count = after < job->anchor.us ? 0 : (after - job->anchor.us) / job->every_us + 1;
    return job->anchor.us + count * job->every_us + job->offset_us;
}

static int64_t end_of(const struct model_job *job)
{
    return job->until_us
               ? on_its_clock(job, (struct instant){job->until_us + job->offset_us, WALL_CLOCK})
               : NEVER;
}

struct instant model_next_firing(const struct model_job *job, bool was_skipped)
{
    enum clock_kind clock = job->anchor.clock;
    int64_t after = later(model.now[clock] - (was_skipped ? MISSED_AFTER_US : 0),
                          job->due.clock == clock ? job->due.us : LONG_AGO);
    if (job->missed == MISSED_ALL) {
        /* The workload's expressions have even steps. */
        int64_t step = job->every_us ? job->every_us : model_cron_after(job, 0);
        after = later(on_its_clock(job, job->due),
                      earlier(model.now[clock], end_of(job)) - MISSED_FIRINGS_MAX * step);
    }
    return (struct instant){model_time_after(job, after), clock};
}

bool model_series_includes(const struct model_job *job, struct instant time, int64_t fired)
{
    return fired < setting_or(job->firings_max, NEVER) && on_its_clock(job, time) <= end_of(job);
}

int64_t model_skip_time(const struct model_job *job)
{
    return job->missed == MISSED_SKIP && !job->attempts && !job->is_stored_as_started
               ? model_steady(job->due) + MISSED_AFTER_US
               : NEVER;
}
