/* Agreement, with no exception, with a slow model of cron: one that wakes each minute and reads
 * glibc's local time. */

#include "daemon/calendar/span.h"
#include "tests/calendar/model.h"
#include "tests/calendar/questions.h"
#include "tests/support/require.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <stdio.h>

enum { WALK_S = 30 * 3600, QUESTIONS_PER_ZONE = 10 };
#define YEAR_2026_S 1767225600

static bool matches_minute(const struct model *model, int64_t local_s)
{
    return model->minutes[local_s / 60 % 60] && model->hours[local_s / 3600 % 24] &&
           model_matches_day(model, local_s);
}

/* A fixed time is run when the clock first gets to it or past it. INT64_MAX if none is in reach. */
static int64_t walk(const struct model *model, int64_t after_s)
{
    int64_t start_s = after_s / 60 * 60 - 3L * 3600;
    int64_t reached_s = start_s + local_offset(start_s);
    for (int64_t now_s = start_s; now_s <= after_s + WALK_S; now_s += 60) {
        int64_t local_s = now_s + local_offset(now_s);
        bool is_new = reached_s < local_s;
        for (; reached_s + 60 < local_s; reached_s += 60)
            if (!model->follows_clock && now_s > after_s && matches_minute(model, reached_s + 60))
                return now_s;
        reached_s = MAX(reached_s, local_s);
        if ((!is_new && !model->follows_clock) || now_s + 60 <= after_s ||
            !matches_minute(model, local_s))
            continue;
        for (int second = 0; second < 60; second++)
            if (model->seconds[second] && now_s + second > after_s &&
                now_s + second <= after_s + WALK_S)
                return now_s + second;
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
            question_make(dice, name, YEAR_2026_S + dice_below(dice, 3000) * DAY_S,
                          i % 2 ? SYNTAX_VIXIE : SYNTAX_ALL);
        struct cron cron;
        int64_t ours_s = question_answer(&question, zones, &cron);
        if (ours_s < 0)
            continue;
        struct model model = model_of(question.expression);
        int64_t walked_s = walk(&model, question.after_s);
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

START_TEST(days_are_those_of_a_walk_through_the_calendar)
{
    struct dice dice = dice_seeded(4);
    local_zone_set("UTC");
    for (int i = 0; i < 300; i++) {
        struct question question =
            question_make(&dice, "UTC", YEAR_2026_S + dice_below(&dice, 3000) * DAY_S, SYNTAX_ALL);
        struct model model = model_of(question.expression);
        struct cron cron;
        bool can_fire = cron_parse(text_of(question.expression), &cron, &(struct error){0});
        int64_t next_day = 0, first_day = question.after_s / DAY_S;
        for (int64_t day = first_day; day < first_day + 400; day++) {
            if (can_fire && next_day < day)
                next_day = cron_next(&cron, NULL, day * DAY_S * US_PER_S - 1) / US_PER_S / DAY_S;
            require((next_day == day) == model_matches_day(&model, day * DAY_S),
                    "\"%s\" on the day of %jd", question.expression, (intmax_t)(day * DAY_S));
        }
    }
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
    tcase_add_test(tests, days_are_those_of_a_walk_through_the_calendar);
    tcase_add_test(tests, offsets_are_those_of_glibc_for_a_century);
}
