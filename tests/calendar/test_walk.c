/* Agreement, with no exception, with a slow model of cron: one that wakes each minute and reads
 * glibc's local time. */

#include "daemon/calendar/span.h"
#include "tests/calendar/questions.h"
#include "tests/support/require.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <stdio.h>

enum { WALK_S = 30 * 3600, QUESTIONS_PER_ZONE = 10 };
#define YEAR_2026_S 1767225600

static bool matches(const struct cron *cron, int64_t local_s)
{
    if (!(cron->minutes >> (local_s / 60 % 60) & 1) || !(cron->hours >> (local_s / 3600 % 24) & 1))
        return false;
    struct tm at;
    gmtime_r(&(time_t){local_s}, &at);
    bool day = cron->days >> at.tm_mday & 1, weekday = cron->weekdays >> at.tm_wday & 1;
    return (cron->months >> (at.tm_mon + 1) & 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

/* A fixed time is run when the clock first gets to it or past it. INT64_MAX if none is in reach. */
static int64_t walk(const struct cron *cron, int64_t after_s)
{
    int64_t start_s = after_s / 60 * 60 - 3L * 3600;
    int64_t reached_s = start_s + local_offset(start_s);
    for (int64_t now_s = start_s; now_s <= after_s + WALK_S; now_s += 60) {
        int64_t local_s = now_s + local_offset(now_s);
        bool fires = cron->follows_clock && matches(cron, local_s);
        for (; reached_s < local_s; reached_s += 60)
            fires = fires || (!cron->follows_clock && matches(cron, reached_s + 60));
        if (fires && now_s > after_s)
            return now_s;
    }
    return INT64_MAX;
}

/* Each line of zone1970.tab is "countries TAB place TAB name ...". */
static void for_each_zone(void (*check)(struct zones *, const char *, struct dice *))
{
    char *table = file_contents("/usr/share/zoneinfo/zone1970.tab", NULL);
    struct zones *zones = zones_create();
    struct dice dice = dice_seeded(2);
    int count = 0;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        char name[ZONE_BYTES_MAX + 1];
        if (line[0] != '#' && sscanf(line, "%*s %*s %64s", name) == 1) {
            local_zone_set(name);
            check(zones, name, &dice);
            count++;
        }
    }
    ck_assert_int_gt(count, 300);
    zones_destroy(zones);
    g_free(table);
}

static void check_firings(struct zones *zones, const char *name, struct dice *dice)
{
    bool changes = local_change(YEAR_2026_S, YEAR_2026_S + 366L * DAY_S);
    for (int i = 0; i < (changes ? 10 : 1) * QUESTIONS_PER_ZONE; i++) {
        struct question question =
            question_make(dice, name, YEAR_2026_S + dice_below(dice, 3000) * DAY_S);
        struct cron cron;
        int64_t ours_s = question_answer(&question, zones, &cron);
        if (ours_s < 0)
            continue;
        int64_t walked_s = walk(&cron, question.after_s);
        require(walked_s == (ours_s > question.after_s + WALK_S ? INT64_MAX : ours_s),
                "\"%s\" in %s after %jd: we say %jd, the walk %jd", question.expression, name,
                (intmax_t)question.after_s, (intmax_t)ours_s, (intmax_t)walked_s);
    }
}

static void check_spans(struct zones *zones, const char *name, struct dice *dice)
{
    (void)dice;
    const struct zone *zone = zone_named(zones, name);
    const int64_t end_s = YEAR_2026_S + 102 * 365L * DAY_S;
    for (int64_t at_s = YEAR_2026_S; at_s < end_s;) {
        struct span span = zone_span(zone, at_s);
        int64_t last_s = MIN(span.end_s, end_s) - 1;
        require(span.offset_s == local_offset(at_s) && span.offset_s == local_offset(last_s),
                "%s is at %jd from %jd to %jd, but not for glibc", name, (intmax_t)span.offset_s,
                (intmax_t)at_s, (intmax_t)last_s);
        at_s = span.end_s;
    }
}

START_TEST(firings_are_those_of_a_cron_that_wakes_each_minute)
{
    for_each_zone(check_firings);
}
END_TEST

START_TEST(offsets_are_those_of_glibc_for_a_century)
{
    for_each_zone(check_spans);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, firings_are_those_of_a_cron_that_wakes_each_minute);
    tcase_add_test(tests, offsets_are_those_of_glibc_for_a_century);
}
