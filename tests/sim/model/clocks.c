/* Holds the engine's two clocks against the true time, so that the rest of the model can use them.
 * The steady one keeps its distance from the true time, but for this: across a reboot it may take
 * in those steps of the wall clock that are not known to be stored. */

#include "tests/sim/model/model.h"

enum { WALL_LAG_US_MAX = 60 };

static struct {
    bool is_anchored, has_rebooted;
    int64_t anchor;        /* steady less true time, as last stored */
    int64_t skew;          /* the same, in this process */
    int64_t forward, back; /* steps since it was stored */
    uint64_t stored_in;    /* a batch that stores the clocks as they are now, or 0 */
    bool is_read;          /* the engine has seen the last step */
} clocks;

void model_clocks_begin(void)
{
    memset(&clocks, 0, sizeof clocks);
}

void model_wall_steps(int64_t step_us)
{
    *(step_us > 0 ? &clocks.forward : &clocks.back) += ABS(step_us);
    clocks.stored_in = 0;
    clocks.is_read = false;
}

void model_reboots(void)
{
    clocks.has_rebooted = true;
    clocks.forward += WALL_LAG_US_MAX;
    clocks.back += WALL_LAG_US_MAX;
    clocks.stored_in = 0;
}

/* A delivery is not stored. With no steady clock to go by and a wall clock that went back, nothing
 * tells that a job which is not due now was due before. */
static void forget_deliveries_in_the_future(void)
{
    EACH (struct model_queue, queue, model.queues)
        EACH (struct model_job, job, queue->jobs)
            if (job->exists && job->was_in_crash && !model_has_come(job->time)) {
                job->lineage->was_seen = false;
                if (job->firing->webhook_id)
                    job->firing->went_out = false;
                job->firing->webhook_id = NULL;
            }
}

void model_clocks_start(const int64_t now[CLOCK_COUNT])
{
    clocks.skew = now[STEADY_CLOCK] - world.true_us;
    clocks.stored_in = 0;
    int64_t moved = clocks.skew - clocks.anchor;
    bool may_move = clocks.has_rebooted && moved <= clocks.forward && -moved <= clocks.back;
    insist(!clocks.is_anchored || !moved || may_move,
           "promise 2: a restart has moved the steady clock by %lld us", (long long)moved);
    model_clocks_read(now);
    model.started_at = now[STEADY_CLOCK];
    model_date_events_before(model.started_at);
    if (clocks.has_rebooted && clocks.back)
        forget_deliveries_in_the_future();
}

void model_clocks_read(const int64_t now[CLOCK_COUNT])
{
    int64_t lag = world_wall_us() - now[WALL_CLOCK];
    insist(lag >= 0 && lag <= WALL_LAG_US_MAX, "promise 2: the engine's wall clock is %lld us off",
           (long long)-lag);
    insist(now[STEADY_CLOCK] - world.true_us == clocks.skew,
           "promise 2: the steady clock has stepped");
    memcpy(model.now, now, sizeof model.now);
    model.steady_max = later(model.steady_max, now[STEADY_CLOCK]);
    clocks.is_read = true;
}

void model_clocks_stored(void)
{
    if (clocks.is_read && !clocks.stored_in)
        clocks.stored_in = model.batch;
}

void model_clocks_synced(uint64_t batch)
{
    if (!clocks.stored_in || clocks.stored_in > batch)
        return;
    clocks.is_anchored = true;
    clocks.has_rebooted = false;
    clocks.anchor = clocks.skew;
    clocks.forward = clocks.back = 0;
}

int64_t model_steady(struct instant instant)
{
    return instant.us - model.now[instant.clock] + model.now[STEADY_CLOCK];
}

int64_t model_wall(struct instant instant)
{
    return instant.us - model.now[instant.clock] + model.now[WALL_CLOCK];
}

long long model_wall_ms(struct instant instant)
{
    return model_wall(instant) / US_PER_MS;
}

bool model_has_come(struct instant instant)
{
    return instant.us <= model.now[instant.clock];
}
