/* A cluster under load meets one fault after another, and then the whole history is judged.
 * DELAYQ_TEST_FAULTS sets how many there are, and DELAYQ_TEST_FAULT a pattern for their names. */

#include "tests/chaos/checker.h"
#include "tests/chaos/faults.h"
#include "tests/support/suite.h"

enum {
    RESPITE_US_MAX = 700 * 1000,
    TIMEOUT_S_PER_FAULT = 20,
    /* By then the first shard has had enough garbage for its log to be trimmed. */
    TRACES_FOR_TRIMMING = 20000,
};

static struct testbed testbed;

static int fault_count(void)
{
    const char *count = g_getenv("DELAYQ_TEST_FAULTS");
    return count ? (int)g_ascii_strtoll(count, NULL, 10) : BASIC_FAULTS;
}

/* Each kind once, and then at random. */
static const struct fault *choose(int number)
{
    const char *pattern = g_getenv("DELAYQ_TEST_FAULT") ?: "*";
    long first = number < fault_kind_count ? number : dice_below(&testbed.dice, fault_kind_count);
    for (long at = first; at < first + fault_kind_count; at++)
        if (g_pattern_match_simple(pattern, faults[at % fault_kind_count].name))
            return &faults[at % fault_kind_count];
    ck_abort_msg("no fault is named %s", pattern);
}

/* A history in which nothing happened would pass the checker too. */
static void require_substance(const struct history *history)
{
    int answers[ANSWER_LATE + 1] = {0};
    int plain_cancels = 0, webhooks = 0, confirmed = 0, firings = 0;
    for (unsigned id = 0; id < history->traces->len; id++) {
        const struct trace *trace = history->traces->pdata[id];
        for (unsigned at = 0; at < trace->acts->len; at++) {
            const struct act *act = trace_act(trace, at);
            answers[act->answer]++;
            plain_cancels += act->action == DO_CANCEL && act->answer == ANSWER_PRESENT;
        }
        for (unsigned at = 0; at < trace->arrivals->len; at++) {
            webhooks += trace_arrival(trace, at)->webhook_id != 0;
            confirmed += trace_arrival(trace, at)->confirmed_us != 0;
            firings += trace->every_us != 0;
        }
    }
    g_print("%d faults, %u jobs. Commands: %d answered, %d refused, %d with no answer, %d plain "
            "CANCELs. Deliveries: %d confirmed, %d webhooks, %d of series.\n",
            fault_count(), history->traces->len,
            answers[ANSWER_ABSENT] + answers[ANSWER_PRESENT] + answers[ANSWER_LATE],
            answers[ANSWER_ERR], answers[ANSWER_NONE], plain_cancels, confirmed, webhooks, firings);
    require(plain_cancels && webhooks && confirmed && firings, "too little happened");
}

START_TEST(the_promises_hold_under_load_and_faults)
{
    testbed_start(&testbed);
    for (int number = 0; number < fault_count(); number++) {
        producers_resume(&testbed.producers);
        pass_time_until(steady_now_us() + dice_below(&testbed.dice, RESPITE_US_MAX));
        const struct fault *fault = choose(number);
        g_print("%.3f %s\n", (double)wall_now_us() / US_PER_S, fault->name);
        fault->inject(&testbed);
        rig_settle(&testbed.rig);
    }
    producers_finish(&testbed.producers);
    bool is_empty = testbed_await_calm(&testbed);
    const char *trimmed = postgres_ask(&testbed.rig.postgres,
                                       "SELECT min(segment) - 1 FROM delayq_log WHERE shard = 0");
    testbed_stop(&testbed);

    g_autofree char *findings = checker_judge(&testbed.history);
    g_print("%s", findings);
    require(is_empty, "jobs were left at the end");
    require(!*findings, "promises were broken");
    require_substance(&testbed.history);
    require(testbed.history.traces->len < TRACES_FOR_TRIMMING || !g_str_equal(trimmed, "0"),
            "the log was never trimmed");
    history_deinit(&testbed.history);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, (fault_count() + 3) * TIMEOUT_S_PER_FAULT);
    tcase_add_test(tests, the_promises_hold_under_load_and_faults);
}
