/* Each of the checker's rules, on a small history that breaks it and on ones that come close. */

#include "protocol/limits.h"
#include "tests/chaos/checker.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

enum { ACTS_MAX = 3, ARRIVALS_MAX = 2 };

/* Times are in milliseconds, and each answer takes one. */
#define US(ms) ((ms)*US_PER_MS)
#define ACT(action, answer, version, sent, asked, due)                                             \
    {                                                                                              \
        action, ANSWER_##answer, 0, version, US(sent), US((sent) + 1), false, US(asked), due       \
    }
#define PUT(answer, sent, due) ACT(DO_PUT, answer, 1, sent, due, due)
#define REPLACE(answer, sent, due) ACT(DO_REPLACE, answer, 2, sent, due, due)
#define MOVE(answer, sent, due) ACT(DO_MOVE, answer, 1, sent, due, due)
#define CANCEL(answer, sent) ACT(DO_CANCEL, answer, 1, sent, 0, 0)
#define GET(answer, sent) ACT(DO_GET, answer, 1, sent, 0, 0)
#define FOR_100 PUT(ABSENT, 1, 100)

#define SEEN(at, due)                                                                              \
    {                                                                                              \
        1, US(at), due, 0, 0, 0                                                                    \
    }
#define ACKED(at, due)                                                                             \
    {                                                                                              \
        1, US(at), due, US(at), 0, 0                                                               \
    }
#define ENDED(at, due)                                                                             \
    {                                                                                              \
        1, US(at), due, US(at), US((at) + 1), 0                                                    \
    }
#define POSTED(at, due, id)                                                                        \
    {                                                                                              \
        1, US(at), due, US(at), 0, id                                                              \
    }

struct sketch {
    struct act acts[ACTS_MAX];
    struct arrival arrivals[ARRIVALS_MAX];
    int64_t every_us;
};

#define TRACE(...)                                                                                 \
    {                                                                                              \
        {                                                                                          \
            .acts = __VA_ARGS__                                                                    \
        }                                                                                          \
    }

static const struct {
    const char *finding;
    struct sketch traces[2];
} cases[] = {
    {"", TRACE({FOR_100}, {ENDED(100, 100)})},
    {"", TRACE({PUT(NONE, 1, 100)})},
    {"", TRACE({PUT(NONE, 1, 100), CANCEL(ABSENT, 5)}, {ENDED(900, 800)})},
    {"", TRACE({FOR_100, CANCEL(NONE, 5), GET(ABSENT, 9)})},
    {"", TRACE({FOR_100, CANCEL(LATE, 101)}, {ENDED(900, 100)})},
    {"", TRACE({FOR_100, GET(ABSENT, 200)}, {ENDED(100, 100), ACKED(900, 100)})},
    {"", TRACE({FOR_100, REPLACE(ABSENT, 200, 300), CANCEL(PRESENT, 210)}, {ENDED(100, 100)})},
    {"lost: a job *", TRACE({FOR_100})},
    {"lost: a job *", TRACE({FOR_100}, {SEEN(100, 100)})},
    {"lost: a job *", TRACE({FOR_100, CANCEL(ERR, 5)})},
    {"lost: a job *", TRACE({FOR_100, MOVE(NONE, 5, 200)})},
    {"lost: a job *", TRACE({FOR_100, MOVE(LATE, 101, 200)}, {ENDED(100, 100)})},
    {"lost: a command *", TRACE({FOR_100, GET(ABSENT, 5)}, {ENDED(100, 100)})},
    {"lost: a series *", TRACE({FOR_100, CANCEL(LATE, 900)}, {ENDED(100, 100)}, US(50))},
    {"early: *", TRACE({FOR_100}, {ENDED(99, 100)})},
    {"mistimed: *", TRACE({ACT(DO_PUT, ABSENT, 1, 1, 100, 60100), CANCEL(PRESENT, 5)})},
    {"mistimed: *", TRACE({ACT(DO_PUT, ABSENT, 1, 1, 100, 90), CANCEL(PRESENT, 5)})},
    {"unasked: *", TRACE({PUT(ERR, 1, 100)}, {ENDED(100, 100)})},
    {"unasked: *", TRACE({FOR_100, CANCEL(LATE, 900)}, {ENDED(100, 100), ENDED(170, 170)}, US(50))},
    {"not final: *", TRACE({FOR_100, CANCEL(PRESENT, 5)}, {ACKED(100, 100)})},
    {"not final: *", TRACE({PUT(NONE, 1, 100), CANCEL(PRESENT, 200)}, {SEEN(100, 100)})},
    {"not final: *",
     TRACE({FOR_100, REPLACE(LATE, 101, 300), CANCEL(PRESENT, 200)}, {SEEN(100, 100)})},
    {"undead: a command *", TRACE({FOR_100, CANCEL(PRESENT, 5), GET(PRESENT, 9)})},
    {"undead: a command *", TRACE({FOR_100, CANCEL(LATE, 200)}, {ENDED(100, 100)})},
    {"undead: a job came again *", TRACE({FOR_100}, {ENDED(100, 100), ENDED(900, 100)})},
    {"undead: a job came long *", TRACE({FOR_100, CANCEL(LATE, 101)}, {ENDED(60000, 100)})},
    {"undead: a series *",
     TRACE({FOR_100, CANCEL(LATE, 900)}, {ENDED(150, 150), ENDED(160, 100)}, US(50))},
    {"misnamed: *", TRACE({FOR_100}, {POSTED(100, 100, 1), POSTED(200, 100, 2)})},
    {"out of order: *",
     {{{FOR_100}, .arrivals = {ENDED(300, 100)}},
      {{PUT(ABSENT, 5, 200)}, .arrivals = {ENDED(200, 200)}}}},
    {"out of order: *",
     {{{FOR_100, MOVE(NONE, 9, 500)}, .arrivals = {ENDED(300, 100)}},
      {{PUT(ABSENT, 5, 200)}, .arrivals = {ENDED(200, 200)}}}},
    {"",
     {{{FOR_100, MOVE(LATE, 101, 150)}, .arrivals = {ACKED(300, 100), ENDED(302, 150)}},
      {{PUT(ABSENT, 5, 200)}, .arrivals = {ENDED(301, 200)}}}},
    {"out of order: *",
     {{{FOR_100, MOVE(PRESENT, 9, 150)}, .arrivals = {ENDED(302, 150)}},
      {{PUT(ABSENT, 5, 200)}, .arrivals = {ENDED(301, 200)}}}},
    {"",
     {{{PUT(NONE, 1, 100)}, .arrivals = {ENDED(300, 100)}},
      {{PUT(ABSENT, 5, 200)}, .arrivals = {ENDED(200, 200)}}}},
};

static void add_sketch(struct history *history, const struct sketch *sketch)
{
    struct trace *trace = history_add_trace(history, "q");
    trace->is_ordered = true;
    trace->every_us = sketch->every_us;
    for (int at = 0; at < ACTS_MAX && sketch->acts[at].sent_us; at++)
        g_array_append_vals(trace->acts, &sketch->acts[at], 1);
    for (int at = 0; at < ARRIVALS_MAX && sketch->arrivals[at].at_us; at++)
        g_array_append_vals(trace->arrivals, &sketch->arrivals[at], 1);
}

START_TEST(it_finds_what_is_broken_and_nothing_else)
{
    struct history history = {0};
    history_init(&history);
    add_sketch(&history, &cases[_i].traces[0]);
    add_sketch(&history, &cases[_i].traces[1]);
    g_autofree char *findings = checker_judge(&history);
    require_match(findings, cases[_i].finding);
    history_deinit(&history);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, it_finds_what_is_broken_and_nothing_else, 0, G_N_ELEMENTS(cases));
}
