/* Agreement with npm's cron-parser. Each kind of difference is a row of docs/times.md. */

#include "tests/calendar/questions.h"
#include "tests/support/child.h"
#include "tests/support/suite.h"

#include <stdio.h>
#include <stdlib.h>

enum { QUESTIONS_PER_ZONE = 125, SHIFT_S_MAX = 2 * 3600 };

/* Node carries its own zone rules, which may be of another release than the system's. Years that
 * are past are the same in both. */
#define YEAR_2012_S 1325376000
#define SETTLED_UNTIL_S 1735689600

/* clang-format off */
static const char *const zone_names[] = {
    "UTC", "Europe/Berlin", "Europe/London", "Europe/Dublin", "Europe/Lisbon", "Europe/Chisinau",
    "America/New_York", "America/Los_Angeles", "America/St_Johns", "America/Santiago",
    "America/Havana", "America/Sao_Paulo", "Atlantic/Azores", "Africa/Casablanca", "Africa/Cairo",
    "Asia/Beirut", "Asia/Tehran", "Asia/Kathmandu", "Asia/Shanghai", "Australia/Lord_Howe",
    "Australia/Adelaide", "Pacific/Chatham", "Pacific/Kiritimati", "Antarctica/Troll",
};
/* clang-format on */

enum verdict {
    SAME,
    NEVER_FIRES,
    UNSETTLED_YEAR,
    STARRED_DAY_STEP,
    FIXED_IN_GAP,
    WILDCARD_IN_GAP,
    FIXED_IN_REPEAT,
    WILDCARD_IN_REPEAT,
    AWKWARD_CHANGE,
    UNEXPLAINED,
};

static const char *const verdict_names[] = {
    "same",          "never fires",     "unsettled year",  "starred day step",
    "fixed in gap",  "wildcard in gap", "fixed in repeat", "wildcard in repeat",
    "awkward change"};

/* Two answers first part at the earlier one. Is that just after a change of the clocks? */
static enum verdict judge_by_clock(const struct cron *cron, int64_t ours_s, int64_t theirs_s)
{
    int64_t first_s = MIN(ours_s, theirs_s);
    int64_t change_s = local_change(first_s - SHIFT_S_MAX, first_s);
    if (!change_s)
        return UNEXPLAINED;
    int64_t shift_s = local_offset(change_s) - local_offset(change_s - 1);
    if (first_s >= change_s + MAX(llabs(shift_s), 3600))
        return UNEXPLAINED;
    bool we_fire = first_s == ours_s;
    if (shift_s > 0 && cron->follows_clock)
        return we_fire ? UNEXPLAINED : WILDCARD_IN_GAP;
    if (shift_s > 0)
        return !we_fire || ours_s == change_s ? FIXED_IN_GAP : UNEXPLAINED;
    if (cron->follows_clock)
        return we_fire ? WILDCARD_IN_REPEAT : UNEXPLAINED;
    return we_fire ? UNEXPLAINED : FIXED_IN_REPEAT;
}

/* cron-parser steps by whole hours and days. It can pass over a firing, or give up, at a change
 * that is off the hour or that repeats midnight. test_walk.c checks our answers in these zones too.
 */
static bool loses_its_way(int64_t after_s, int64_t ours_s, int64_t theirs_s)
{
    if (theirs_s != 0 && theirs_s < ours_s)
        return false;
    for (int64_t at_s = after_s - SHIFT_S_MAX; (at_s = local_change(at_s, ours_s + SHIFT_S_MAX));) {
        int64_t clock_s = at_s + local_offset(at_s);
        if (clock_s % 3600 != 0 || clock_s % 86400 == 0)
            return true;
    }
    return false;
}

static enum verdict judge(const struct question *question, struct zones *zones, const char *answer)
{
    struct cron cron;
    int64_t ours_s = question_answer(question, zones, &cron), theirs_s = strtoll(answer, NULL, 10);
    if (ours_s == theirs_s)
        return SAME;
    if (ours_s < 0 && theirs_s == 0)
        return NEVER_FIRES;
    if (MIN(ours_s, theirs_s) > SETTLED_UNTIL_S)
        return UNSETTLED_YEAR;

    char **fields = g_strsplit(question->expression, " ", 0);
    char **day = fields + g_strv_length(fields) - 3;
    bool they_take_either = !strstr("* ?", day[0]) && !strstr("* ?", day[2]);
    g_strfreev(fields);
    if (they_take_either && !cron.either_day) {
        cron.either_day = true;
        const struct zone *zone = zone_named(zones, question->zone);
        ours_s = cron_next(&cron, zone, question->after_s * US_PER_S) / US_PER_S;
        if (ours_s == theirs_s)
            return STARRED_DAY_STEP;
    }
    local_zone_set(question->zone);
    enum verdict verdict = judge_by_clock(&cron, ours_s, theirs_s);
    if (verdict == UNEXPLAINED && loses_its_way(question->after_s, ours_s, theirs_s))
        verdict = AWKWARD_CHANGE;
    if (verdict == UNEXPLAINED)
        printf("\"%s\" in %s after %jd: we say %jd, cron-parser %s\n", question->expression,
               question->zone, (intmax_t)question->after_s, (intmax_t)ours_s, answer);
    return verdict;
}

START_TEST(agrees_but_for_the_documented_rules)
{
    enum { TOTAL = G_N_ELEMENTS(zone_names) * QUESTIONS_PER_ZONE };
    static struct question questions[TOTAL];
    struct dice dice = dice_seeded(1);
    GString *input = g_string_new("");
    for (int i = 0; i < TOTAL; i++) {
        const char *zone = zone_names[i / QUESTIONS_PER_ZONE];
        local_zone_set(zone);
        questions[i] = question_make(&dice, zone, YEAR_2012_S + dice_below(&dice, 3650) * 86400,
                                     i % 2 ? SYNTAX_VIXIE : SYNTAX_CRON_PARSER);
        g_string_append_printf(input, "%s\t%s\t%jd\n", questions[i].expression, zone,
                               (intmax_t)questions[i].after_s);
    }
    struct outcome node =
        child_run(STRINGS("node", "tests/calendar/next.js"), NULL, text_of(input->str));
    ck_assert_msg(node.status == 0, "%s", node.err);
    char **answers = g_strsplit(g_strchomp(node.out), "\n", 0);
    ck_assert_uint_eq(g_strv_length(answers), TOTAL);

    struct zones *zones = zones_create();
    int counts[UNEXPLAINED + 1] = {0};
    for (int i = 0; i < TOTAL; i++)
        counts[judge(&questions[i], zones, answers[i])]++;
    for (int verdict = 0; verdict < UNEXPLAINED; verdict++)
        printf("%s %d%s", verdict_names[verdict], counts[verdict],
               verdict + 1 < UNEXPLAINED ? ", " : "\n");
    fflush(stdout);
    ck_assert_int_eq(counts[UNEXPLAINED], 0);
    ck_assert_int_lt(counts[AWKWARD_CHANGE], TOTAL / 100);
    ck_assert_int_gt(counts[SAME], TOTAL * 8 / 10);

    zones_destroy(zones);
    g_strfreev(answers);
    outcome_deinit(&node);
    g_string_free(input, true);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, agrees_but_for_the_documented_rules);
}
