/* A cluster under load meets one fault after another, and then the whole history is judged.
 * DELAYQ_TEST_FAULTS sets how many there are, and DELAYQ_TEST_FAULT a pattern for their names. */

#include "tests/chaos/checker.h"
#include "tests/chaos/mishaps.h"
#include "tests/support/suite.h"

enum {
    RESPITE_US_MAX = 700 * 1000,
    TIMEOUT_S_PER_FAULT = 20,
    /* By then the first shard has had enough garbage for its log to be trimmed. */
    STORIES_FOR_TRIMMING = 20000,
};

static struct arena arena;

static int fault_count(void)
{
    const char *count = g_getenv("DELAYQ_TEST_FAULTS");
    return count ? (int)g_ascii_strtoll(count, NULL, 10) : BASIC_MISHAPS;
}

/* Each kind once, and then at random. */
static const struct mishap *choose(int number)
{
    const char *pattern = g_getenv("DELAYQ_TEST_FAULT") ?: "*";
    long first = number < mishap_count ? number : dice_below(&arena.dice, mishap_count);
    for (long at = first; at < first + mishap_count; at++)
        if (g_pattern_match_simple(pattern, mishaps[at % mishap_count].name))
            return &mishaps[at % mishap_count];
    ck_abort_msg("no fault is named %s", pattern);
}

/* A history in which nothing happened would pass the checker too. */
static void require_substance(const struct history *history)
{
    int answers[ANSWER_LATE + 1] = {0};
    int plain_cancels = 0, webhooks = 0, confirmed = 0, firings = 0;
    for (unsigned id = 0; id < history->stories->len; id++) {
        const struct story *story = history->stories->pdata[id];
        for (unsigned at = 0; at < story->acts->len; at++) {
            const struct act *act = story_act(story, at);
            answers[act->answer]++;
            plain_cancels += act->action == DO_CANCEL && act->answer == ANSWER_PRESENT;
        }
        for (unsigned at = 0; at < story->arrivals->len; at++) {
            webhooks += story_arrival(story, at)->webhook_id != 0;
            confirmed += story_arrival(story, at)->confirmed_us != 0;
            firings += story->every_us != 0;
        }
    }
    g_print("%d faults, %u jobs. Commands: %d answered, %d refused, %d with no answer, %d plain "
            "CANCELs. Deliveries: %d confirmed, %d webhooks, %d of series.\n",
            fault_count(), history->stories->len,
            answers[ANSWER_ABSENT] + answers[ANSWER_PRESENT] + answers[ANSWER_LATE],
            answers[ANSWER_ERR], answers[ANSWER_NONE], plain_cancels, confirmed, webhooks, firings);
    require(plain_cancels && webhooks && confirmed && firings, "too little happened");
}

START_TEST(the_promises_hold_under_load_and_faults)
{
    arena_start(&arena);
    for (int number = 0; number < fault_count(); number++) {
        producers_resume(&arena.producers);
        pass_time_until(steady_now_us() + dice_below(&arena.dice, RESPITE_US_MAX));
        const struct mishap *mishap = choose(number);
        g_print("%.3f %s\n", (double)wall_now_us() / US_PER_S, mishap->name);
        mishap->strike(&arena);
        rig_settle(&arena.rig);
    }
    producers_finish(&arena.producers);
    bool is_empty = arena_await_calm(&arena);
    const char *trimmed = postgres_ask(&arena.rig.postgres,
                                       "SELECT min(segment) - 1 FROM delayq_log WHERE shard = 0");
    arena_stop(&arena);

    g_autofree char *findings = checker_judge(&arena.history);
    g_print("%s", findings);
    require(is_empty, "jobs were left at the end");
    require(!*findings, "promises were broken");
    require_substance(&arena.history);
    require(arena.history.stories->len < STORIES_FOR_TRIMMING || !g_str_equal(trimmed, "0"),
            "the log was never trimmed");
    history_deinit(&arena.history);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, (fault_count() + 3) * TIMEOUT_S_PER_FAULT);
    tcase_add_test(tests, the_promises_hold_under_load_and_faults);
}
