#pragma once

/* What is to happen to one job, and the sending of each of its commands. */

#include "tests/chaos/history.h"
#include "tests/support/dice.h"
#include "tests/support/wire.h"

enum timing { AT_NO_TIME, AT_A_DELAY, AT_A_TICK, PAST_A_TAKEOVER, IN_AN_HOUR };

enum { STEPS_MAX = 3, ANY_NODE = -1 };

struct scenario {
    int step_count;
    struct step_plan {
        enum action action;
        enum timing timing;
    } steps[STEPS_MAX];
    bool repeats;
    bool is_bulky; /* it leaves garbage in the first shard's log, so that the log is trimmed */
    bool sleeps;   /* for long after its PUT, through many faults */
};

/* A trace that is under way. */
struct run {
    struct trace *trace;
    const struct scenario *scenario;
    int step, node;
    int64_t next_us; /* on the steady clock */
};

/* These two need the history's lock. The second is a lone PUT that must go through that node. */
struct run *run_create(struct history *history, struct dice *dice);
struct run *run_create_aimed(struct history *history, int node, const char *queue);

/* Whether the job would stay if the last step were refused. */
bool run_needs_last_step(const struct run *run);

/* How long to wait before the present step, which is not the first. */
int64_t run_gap_us(const struct run *run, struct dice *dice);

/* Send the command of the present step, and add it to the trace. Takes the history's lock. */
enum answer run_act(const struct run *run, struct history *history, struct dice *dice,
                    struct wire *wire, int node);
