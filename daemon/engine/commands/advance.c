#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/state/clock.h"
#include "daemon/engine/state/notices.h"
#include "protocol/json.h"
#include "protocol/times.h"

static bool move_clock(struct client *client, struct when when, struct error *err)
{
    struct state *state = client->state;
    if (!state->setup.has_test_clock)
        return error_set(
            err, ERROR_UNKNOWN,
            "only a daemon that was started with --test-clock lets its clock be moved");
    struct instant to;
    if (when.kind == WHEN_DELAY)
        to = (struct instant){steady_now(state) + when.us, STEADY_CLOCK};
    else if (!resolve_when(client, when, NULL, &to, err))
        return false;
    int64_t by_us = to.us - state->now[to.clock];
    if (by_us < 0 || steady_now(state) + by_us - state->started_at > DURATION_US_MAX)
        return error_set(err, ERROR_RANGE, "the clock moves only forwards, by 100 years in all");
    state_advance_test_clock(state, by_us);
    return true;
}

/* Whether every timer up to now has fired, and all that it began is over. */
static bool has_caught_up(struct state *state)
{
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        if (!list_is_empty(&state->changed_lanes[rank]))
            return false;
        for (int clock = 0; clock < CLOCK_COUNT; clock++)
            if (schedule_next(&state->schedules[rank][clock]) <= state->now[clock])
                return false;
    }
    return list_is_empty(&state->ending_leases) && !notices_have_work(state);
}

enum step run_advance(struct client *client, const struct request *request)
{
    struct error err;
    if (!client->progress) {
        if (!move_clock(client, request->when, &err))
            return answer_error(client, &err);
        begin_progress(client, 1, NULL);
        client->has_taken_effect = true;
    }
    if (!has_caught_up(client->state))
        return STEP_AGAIN;
    /* Commands that came with this one count their delays from the new time. */
    client->read_at = steady_now(client->state);
    int64_t now_us = client->state->now[WALL_CLOCK];
    char now[INSTANT_TEXT_MAX];
    instant_format(now, now_us);
    struct buffer data = {0};
    json_add_opening(&data, NULL, "{");
    json_add_text(&data, "now", text_of(now));
    json_add_number(&data, "now_ms", now_us / US_PER_MS);
    buffer_add(&data, TEXT("}"));
    return answer_buffer(client, (struct result){0}, &data);
}
