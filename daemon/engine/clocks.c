#include "daemon/engine/clocks.h"

#include "daemon/calendar/calendar.h"
#include "daemon/engine/client.h"

enum {
    /* The kernel moves both clocks together but for steps, so a smaller change is our own noise.
     * Keeping the old offset through it keeps every job's due time exactly as it was told. */
    STEP_US_MIN = 50,
    /* Our wall clock is set this far behind the reading, so that noise never makes it early. */
    WALL_MARGIN_US = 5,
};

void engine_set_time(struct engine *engine, struct reading reading)
{
    struct mark *mark = &engine->mark;
    int64_t steady = reading.uptime_us + mark->bias;
    int64_t ahead = reading.wall_us - (steady + mark->offset);
    if (ahead > STEP_US_MIN || ahead + reading.gap_us < 0) {
        mark->offset += ahead - WALL_MARGIN_US;
        engine->mark_is_stale = true;
    }
    engine->now[STEADY_CLOCK] = steady;
    engine->now[WALL_CLOCK] = steady + mark->offset;
    for (int clock = 0; clock < CLOCK_COUNT; clock++)
        mark->reached[clock] = later(mark->reached[clock], engine->now[clock]);
    journal_set_time(engine->journal, steady);
}

void engine_start(struct engine *engine, struct reading reading)
{
    struct mark *mark = &engine->mark;
    int64_t reached =
        later(mark->reached[STEADY_CLOCK], (int64_t)mark->sequence / SEQUENCES_PER_US);
    /* Across a reboot only the wall clock knows how long we were down. */
    if (memcmp(mark->boot_id, engine->setup.boot_id, BOOT_ID_BYTES) != 0 ||
        reading.uptime_us + mark->bias < mark->reached[STEADY_CLOCK]) {
        mark->bias =
            later(reading.wall_us - WALL_MARGIN_US - mark->offset, reached) - reading.uptime_us;
        memcpy(mark->boot_id, engine->setup.boot_id, BOOT_ID_BYTES);
    }
    /* The wall clock may have been set back since a crash, and after jobs went out by it. */
    if (mark->running)
        mark->reached[WALL_CLOCK] =
            later(mark->reached[WALL_CLOCK], reading.uptime_us + mark->bias + mark->offset);
    engine_set_time(engine, reading);
    engine->started_at = steady_now(engine);

    if (mark->running) {
        mark->doubt_sequence = mark->sequence;
        memcpy(mark->doubt_time, mark->reached, sizeof mark->doubt_time);
    }
    mark->running = true;
    engine->mark_is_stale = true;
}

enum journal_answer mark_save(struct engine *engine)
{
    if (!engine->mark_is_stale)
        return JOURNAL_YES;
    enum journal_answer room =
        journal_reserve(engine->journal, RECORD_PLAIN_BYTES_MAX, USE_COMPACTION);
    if (room != JOURNAL_YES) {
        retry_disk_later(engine);
        return room;
    }
    journal_append(engine->journal, &(struct record){.type = RECORD_MARK, .mark = &engine->mark});
    engine->mark_is_stale = false;
    engine->mark_batch = journal_last_batch(engine->journal);
    return JOURNAL_YES;
}

bool may_have_started(const struct engine *engine, const struct job *job)
{
    return job->late ||
           (job->sequence <= engine->mark.doubt_sequence &&
            job->time <= engine->mark.doubt_time[job->clock] && !state_has_ended(job->state));
}

bool when_resolve(const struct session *session, struct when when, const struct zone *zone,
                  struct instant *instant, struct refusal *refusal)
{
    if (when.kind == WHEN_DELAY) {
        /* The clock was rounded down, and a due time is rounded up. */
        int64_t delay = when.us ? when.us + 1 + session->read_doubt_us : 0;
        *instant = (struct instant){session->read_at + delay, STEADY_CLOCK};
        return true;
    }
    int64_t wall = when.kind == WHEN_LOCAL ? zone_resolve(zone, when.us) : when.us;
    *instant = (struct instant){wall, WALL_CLOCK};
    return wall - session->engine->now[WALL_CLOCK] <= DURATION_US_MAX ||
           refuse(refusal, ERROR_RANGE,
                  "that time is over 100 years ahead; Unix time is in seconds, as in @1803862800, "
                  "unless it ends in ms");
}
