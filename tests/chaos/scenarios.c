#include "tests/chaos/scenarios.h"

#include "tests/chaos/layout.h"

enum {
    DELAY_MS_MIN = 20,
    DELAY_MS_SPREAD = 900,
    TAKEOVER_MS = 2 * LEASE_MS,
    GAP_US_MAX = 700 * 1000,
    LAST_MOMENT_US_MAX = 200 * 1000,
    TICK_MS = 500,
    EVERY_MS = 150,
    BULK_BYTES = 128 * 1024,
};

#define PUT_SOON                                                                                   \
    {                                                                                              \
        DO_PUT, AT_A_DELAY                                                                         \
    }
#define PUT_FAR                                                                                    \
    {                                                                                              \
        DO_PUT, IN_AN_HOUR                                                                         \
    }
#define REPLACE                                                                                    \
    {                                                                                              \
        DO_REPLACE, AT_A_DELAY                                                                     \
    }
#define MOVE                                                                                       \
    {                                                                                              \
        DO_MOVE, AT_A_DELAY                                                                        \
    }
#define CANCEL                                                                                     \
    {                                                                                              \
        DO_CANCEL, AT_NO_TIME                                                                      \
    }
#define GET                                                                                        \
    {                                                                                              \
        DO_GET, AT_NO_TIME                                                                         \
    }

static const struct scenario scenarios[] = {
    {1, .steps = {PUT_SOON}},
    {2, .steps = {PUT_SOON, GET}},
    {1, .steps = {{DO_PUT, AT_A_TICK}}},
    {2, .steps = {{DO_PUT, AT_A_TICK}, GET}},
    {2, .steps = {PUT_SOON, CANCEL}},
    {3, .steps = {PUT_SOON, CANCEL, GET}},
    {2, .steps = {{DO_PUT, AT_A_TICK}, CANCEL}},
    /* An old owner knows of these jobs, but not of their end. */
    {2, .steps = {{DO_PUT, PAST_A_TAKEOVER}, CANCEL}},
    {3, .steps = {{DO_PUT, PAST_A_TAKEOVER}, CANCEL, GET}},
    {2, .steps = {{DO_PUT, PAST_A_TAKEOVER}, MOVE}},
    {2, .steps = {PUT_SOON, REPLACE}},
    {3, .steps = {PUT_SOON, REPLACE, CANCEL}},
    {2, .steps = {PUT_SOON, MOVE}},
    {3, .steps = {PUT_SOON, MOVE, CANCEL}},
    {2, .steps = {PUT_SOON, CANCEL}, .repeats = true},
    {3, .steps = {PUT_FAR, GET, MOVE}, .sleeps = true},
    {2, .steps = {PUT_FAR, CANCEL}, .is_bulky = true},
};

struct run *run_create_aimed(struct history *history, int node, const char *queue)
{
    struct run *run = g_new(struct run, 1);
    *run = (struct run){history_add_trace(history, queue), &scenarios[0], .node = node};
    return run;
}

struct run *run_create(struct history *history, struct dice *dice)
{
    const struct scenario *scenario = &scenarios[dice_below(dice, G_N_ELEMENTS(scenarios))];
    enum queue_kind kind = (enum queue_kind)dice_below(dice, QUEUE_KINDS);
    long shard = scenario->is_bulky ? 0 : dice_below(dice, CHAOS_SHARDS);
    struct run *run = run_create_aimed(history, ANY_NODE, queue_in_shard(kind, shard));
    run->scenario = scenario;
    run->trace->is_ordered = kind == QUEUE_ORDERED;
    run->trace->every_us = scenario->repeats ? EVERY_MS * US_PER_MS : 0;
    return run;
}

bool run_needs_last_step(const struct run *run)
{
    return run->scenario->repeats || run->scenario->steps[0].timing == IN_AN_HOUR;
}

int64_t run_gap_us(const struct run *run, struct dice *dice)
{
    if (run->scenario->steps[run->step - 1].timing != PAST_A_TAKEOVER)
        return dice_below(dice, GAP_US_MAX);
    return trace_act(run->trace, 0)->earliest_us - dice_below(dice, LAST_MOMENT_US_MAX) -
           wall_now_us();
}

static void add_when(GString *line, struct act *act, enum timing timing, struct dice *dice)
{
    int64_t delay_ms =
        timing == IN_AN_HOUR ? 3600 * 1000 : DELAY_MS_MIN + dice_below(dice, DELAY_MS_SPREAD);
    delay_ms += timing == PAST_A_TAKEOVER ? TAKEOVER_MS - DELAY_MS_SPREAD / 2 : 0;
    act->earliest_us = act->sent_us + delay_ms * US_PER_MS;
    act->is_absolute = timing == AT_A_TICK;
    if (act->is_absolute) {
        act->earliest_us -= act->earliest_us % (TICK_MS * US_PER_MS);
        g_string_append_printf(line, " @%" G_GINT64_FORMAT "ms", act->earliest_us / US_PER_MS);
    } else {
        g_string_append_printf(line, " %" G_GINT64_FORMAT "ms", delay_ms);
    }
}

static void compose(GString *line, const struct run *run, struct act *act, struct dice *dice)
{
    static const char *const verbs[] = {"PUT", "PUT", "MOVE", "CANCEL", "GET"};
    const struct trace *trace = run->trace;
    bool is_put = act->action == DO_PUT || act->action == DO_REPLACE;
    g_string_printf(line, "%s %s %s%u", verbs[act->action], trace->queue, is_put ? "id=" : "",
                    trace->id);
    if (act->action == DO_REPLACE)
        g_string_append(line, " if-exists=replace");
    if (is_put && trace->every_us)
        g_string_append_printf(line, " every=%dms", EVERY_MS);
    if (run->scenario->steps[run->step].timing != AT_NO_TIME)
        add_when(line, act, run->scenario->steps[run->step].timing, dice);
    if (is_put)
        g_string_append_printf(line, " %d/%u%*s", act->version, trace->id,
                               run->scenario->is_bulky ? BULK_BYTES : 0, "");
}

static void read_reply(struct act *act, const char *reply)
{
    g_auto(GStrv) words = g_strsplit(reply, " ", 0);
    if (g_str_has_prefix(reply, "ERR unavailable ")) {
        act->answer = ANSWER_ERR;
    } else if (g_str_equal(reply, "NOT_FOUND")) {
        act->answer = ANSWER_ABSENT;
    } else {
        bool exists = g_str_has_prefix(reply, "EXISTS ");
        require(exists || g_str_has_prefix(reply, "OK"), "an unexpected reply: %.500s", reply);
        bool is_new = act->action <= DO_REPLACE && !exists && !strstr(reply, " replaced");
        act->answer = is_new                            ? ANSWER_ABSENT
                      : g_str_has_suffix(reply, "late") ? ANSWER_LATE
                                                        : ANSWER_PRESENT;
        if (act->earliest_us && g_strv_length(words) > 2)
            act->due_ms = g_ascii_strtoll(words[2], NULL, 10);
    }
}

enum answer run_act(const struct run *run, struct history *history, struct dice *dice,
                    struct wire *wire, int node)
{
    enum action action = run->scenario->steps[run->step].action;
    struct act act = {action, .node = node, .version = action == DO_REPLACE ? 2 : 1,
                      .sent_us = wall_now_us()};
    g_autoptr(GString) line = g_string_new("");
    compose(line, run, &act, dice);
    wire_send(wire, "%s", line->str);
    const char *reply = wire_reply_or_end(wire);
    act.answered_us = wall_now_us();
    if (reply)
        read_reply(&act, reply);
    g_mutex_lock(&history->lock);
    g_array_append_val(run->trace->acts, act);
    g_mutex_unlock(&history->lock);
    return act.answer;
}
