#include "daemon/engine/state/clock.h"

enum {
    /* The kernel moves both clocks together but for steps, so a smaller change is our own noise.
     * Keeping the old offset through it keeps every job's due time exactly as it was told. */
    STEP_US_MIN = 50,
    /* Our wall clock is set this far behind the reading, so that noise never makes it early. */
    WALL_MARGIN_US = 5,
    TEST_CLOCK_LOOK_US = 1000,
};

static struct reading read_test_clock(struct state *state, struct reading real)
{
    struct test_clock *clock = &state->test_clock;
    if (!clock->shown.wall_us)
        clock->shown =
            (struct reading){.uptime_us = real.uptime_us,
                             .wall_us = real.wall_us / US_PER_S * US_PER_S + WALL_MARGIN_US};
    clock->real_us = real.uptime_us;
    if (clock->real_us >= clock->look_at_us) {
        clock->look_at_us = clock->real_us + TEST_CLOCK_LOOK_US;
        list_splice(&state->woken_takers, &clock->takers);
    }
    return clock->shown;
}

void state_advance_test_clock(struct state *state, int64_t by_us)
{
    struct test_clock *clock = &state->test_clock;
    clock->shown.uptime_us += by_us;
    clock->shown.wall_us += by_us;
    state_set_time(state, (struct reading){.uptime_us = clock->real_us});
}

void state_set_time(struct state *state, struct reading reading)
{
    if (state->setup.has_test_clock)
        reading = read_test_clock(state, reading);
    struct checkpoint *checkpoint = &state->checkpoint;
    int64_t steady = reading.uptime_us + checkpoint->bias;
    int64_t ahead = reading.wall_us - (steady + checkpoint->offset);
    if (ahead > STEP_US_MIN || ahead + reading.gap_us < 0) {
        checkpoint->offset += ahead - WALL_MARGIN_US;
        state->checkpoint_is_stale = true;
    }
    state->now[STEADY_CLOCK] = steady;
    state->now[WALL_CLOCK] = steady + checkpoint->offset;
    for (int clock = 0; clock < CLOCK_COUNT; clock++)
        checkpoint->reached[clock] = later(checkpoint->reached[clock], state->now[clock]);
    journal_set_time(state->journal, steady);
}

void state_start(struct state *state, struct reading reading)
{
    struct checkpoint *checkpoint = &state->checkpoint;
    int64_t reached =
        later(checkpoint->reached[STEADY_CLOCK], (int64_t)checkpoint->sequence / SEQUENCES_PER_US);
    /* Across a reboot only the wall clock knows how long we were down. */
    if (memcmp(checkpoint->boot_id, state->setup.boot_id, BOOT_ID_BYTES) != 0 ||
        reading.uptime_us + checkpoint->bias < checkpoint->reached[STEADY_CLOCK]) {
        checkpoint->bias = later(reading.wall_us - WALL_MARGIN_US - checkpoint->offset, reached) -
                           reading.uptime_us;
        memcpy(checkpoint->boot_id, state->setup.boot_id, BOOT_ID_BYTES);
    }
    /* The wall clock may have been set back since a crash, and after jobs went out by it. */
    if (checkpoint->running)
        checkpoint->reached[WALL_CLOCK] =
            later(checkpoint->reached[WALL_CLOCK],
                  reading.uptime_us + checkpoint->bias + checkpoint->offset);
    state_set_time(state, reading);
    state->started_at = steady_now(state);

    if (checkpoint->running) {
        checkpoint->doubt_sequence = checkpoint->sequence;
        memcpy(checkpoint->doubt_time, checkpoint->reached, sizeof checkpoint->doubt_time);
    }
    checkpoint->running = (int64_t)take_sequence(state);
    state->checkpoint_is_stale = true;
}

enum journal_answer checkpoint_save(struct state *state)
{
    if (!state->checkpoint_is_stale)
        return JOURNAL_YES;
    enum journal_answer room =
        journal_reserve(state->journal, RECORD_PLAIN_BYTES_MAX, USE_COMPACTION);
    if (room != JOURNAL_YES) {
        retry_disk_later(state);
        return room;
    }
    state_append(state,
                 &(struct record){.type = RECORD_CHECKPOINT, .checkpoint = &state->checkpoint});
    state->checkpoint_is_stale = false;
    state->checkpoint_batch = journal_last_batch(state->journal);
    return JOURNAL_YES;
}

bool may_have_started(const struct state *state, const struct job *job)
{
    return job->late ||
           (job->sequence <= state->checkpoint.doubt_sequence &&
            job->time <= state->checkpoint.doubt_time[job->clock] && !state_has_ended(job->state));
}

uint64_t take_sequence(struct state *state)
{
    uint64_t *last = &state->checkpoint.sequence;
    return *last = (uint64_t)later((int64_t)*last + 1, steady_now(state) * SEQUENCES_PER_US);
}
