#include "protocol/times.h"
#include "tests/calendar/questions.h"
#include "tests/support/require.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <stdlib.h>

static int64_t instant_us(const char *rfc3339)
{
    GDateTime *time = g_date_time_new_from_iso8601(rfc3339, NULL);
    require(time, "bad time %s", rfc3339);
    int64_t us = g_date_time_to_unix(time) * US_PER_S + g_date_time_get_microsecond(time);
    g_date_time_unref(time);
    return us;
}

/* clang-format off */
static const struct {
    const char *expression, *zone;
    const char *times[6]; /* a start, and the firings that follow it */
} series[] = {
    {"30 2 * * *", "Europe/Berlin", {"2027-03-26T12:00:00Z", "2027-03-27T02:30:00+01",
        "2027-03-28T03:00:00+02", "2027-03-29T02:30:00+02"}},
    {"30 2 * * *", "Europe/Berlin", {"2027-10-29T12:00:00Z", "2027-10-30T02:30:00+02",
        "2027-10-31T02:30:00+02", "2027-11-01T02:30:00+01"}},
    {"30 2 * * *", "Europe/Berlin", {"2027-10-31T02:10:00+01", "2027-11-01T02:30:00+01"}},
    {"30 2 * * *", "Europe/Berlin", {"2027-03-28T01:59:59.999999+01", "2027-03-28T03:00:00+02"}},
    {"0,30 2,3 * * *", "Europe/Berlin", {"2027-03-28T01:00:00+01", "2027-03-28T03:00:00+02",
        "2027-03-28T03:30:00+02", "2027-03-29T02:00:00+02"}},
    {"*/30 2 * * *", "Europe/Berlin", {"2027-03-28T01:00:00+01", "2027-03-29T02:00:00+02"}},
    {"*/30 2 * * *", "Europe/Berlin", {"2027-10-31T01:00:00+02", "2027-10-31T02:00:00+02",
        "2027-10-31T02:30:00+02", "2027-10-31T02:00:00+01", "2027-10-31T02:30:00+01",
        "2027-11-01T02:00:00+01"}},
    {"*/30 2 31 10 *", "Europe/Berlin", {"2027-01-01T00:00:00Z", "2027-10-31T02:00:00+02",
        "2027-10-31T02:30:00+02", "2027-10-31T02:00:00+01"}},
    {"@hourly", "Europe/Berlin", {"2027-10-31T01:30:00+02", "2027-10-31T02:00:00+02",
        "2027-10-31T02:00:00+01", "2027-10-31T03:00:00+01"}},
    {"30 1 * * *", "Europe/Dublin", {"2027-10-31T00:00:00+01", "2027-10-31T01:30:00+01",
        "2027-11-01T01:30:00Z"}},
    {"15 2 * * *", "Australia/Lord_Howe", {"2027-10-02T12:00:00+10:30", "2027-10-03T02:30:00+11",
        "2027-10-04T02:15:00+11"}},
    {"45 1 * * *", "Australia/Lord_Howe", {"2027-04-03T12:00:00+11", "2027-04-04T01:45:00+11",
        "2027-04-05T01:45:00+10:30"}},
    {"45 * * * *", "Australia/Lord_Howe", {"2027-04-04T01:00:00+11", "2027-04-04T01:45:00+11",
        "2027-04-04T01:45:00+10:30", "2027-04-04T02:45:00+10:30"}},
    {"@daily", "America/Santiago", {"2027-09-04T12:00:00-04", "2027-09-05T01:00:00-03",
        "2027-09-06T00:00:00-03"}},
    {"30 23 * * sat", "America/Santiago", {"2027-04-03T12:00:00-03", "2027-04-03T23:30:00-03",
        "2027-04-10T23:30:00-04"}},
    {"0 12 * * *", "Pacific/Apia", {"2011-12-29T13:00:00-10", "2011-12-31T00:00:00+14",
        "2011-12-31T12:00:00+14"}},
    {"0 0 13 * fri", "UTC", {"2027-01-02T00:00:00Z", "2027-01-08T00:00:00Z",
        "2027-01-13T00:00:00Z", "2027-01-15T00:00:00Z"}},
    {"0 0 */2 * 1", "UTC", {"2027-01-02T00:00:00Z", "2027-01-11T00:00:00Z",
        "2027-01-25T00:00:00Z", "2027-02-01T00:00:00Z"}},
    {"0 0 30 2 mon", "UTC", {"2027-01-02T00:00:00Z", "2027-02-01T00:00:00Z"}},
    {"0 0 29 2 *", "UTC", {"2096-02-29T00:00:00Z", "2104-02-29T00:00:00Z"}},
    {"0 0 29 2 */7", "UTC", {"2060-02-29T00:00:00Z", "2088-02-29T00:00:00Z",
        "2128-02-29T00:00:00Z"}},
    {"*/60 0 29 2 */7", "Europe/Berlin", {"2088-03-01T00:00:00Z", "2128-02-29T00:00:00+01"}},
    {"59 23 31 * *", "UTC", {"2027-12-31T23:58:59.5Z", "2027-12-31T23:59:00Z",
        "2028-01-31T23:59:00Z", "2028-03-31T23:59:00Z"}},
    {"0 0 9 * * ?", "UTC", {"2027-01-02T09:00:00Z", "2027-01-03T09:00:00Z"}},
    {"*/20 30 2 * * *", "Europe/Berlin", {"2027-03-27T02:30:10+01", "2027-03-27T02:30:20+01",
        "2027-03-27T02:30:40+01", "2027-03-28T03:00:00+02", "2027-03-29T02:30:00+02"}},
    {"0 0 0/1 * * ?", "Europe/Berlin", {"2027-10-31T02:00:00+02", "2027-10-31T02:00:00+01"}},
    {"0 0 L * *", "UTC", {"2028-01-02T00:00:00Z", "2028-01-31T00:00:00Z", "2028-02-29T00:00:00Z"}},
    {"0 0 L-30 * *", "UTC", {"2027-01-02T00:00:00Z", "2027-03-01T00:00:00Z", "2027-05-01T00:00:00Z"}},
    {"0 0 LW * *", "UTC", {"2027-01-02T00:00:00Z", "2027-01-29T00:00:00Z", "2027-02-26T00:00:00Z",
        "2027-03-31T00:00:00Z"}},
    {"0 0 1W,15w 5,8 *", "UTC", {"2027-01-02T00:00:00Z", "2027-05-03T00:00:00Z",
        "2027-05-14T00:00:00Z", "2027-08-02T00:00:00Z", "2027-08-16T00:00:00Z"}},
    {"0 0 * * fri#2", "UTC", {"2027-01-02T00:00:00Z", "2027-01-08T00:00:00Z", "2027-02-12T00:00:00Z"}},
    {"0 0 * 2 sun#5", "UTC", {"2089-01-02T00:00:00Z", "2128-02-29T00:00:00Z"}},
    {"0 0 * * 5L", "UTC", {"2027-01-02T00:00:00Z", "2027-01-29T00:00:00Z", "2027-02-26T00:00:00Z"}},
    {"* * * * *", "UTC", {"1969-12-31T23:58:59.5Z", "1969-12-31T23:59:00Z",
        "1970-01-01T00:00:00Z"}},
};

static const char *const synonyms[][2] = {
    {"@yearly", "0 0 1 1 *"}, {"@ANNUALLY", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 7"}, {" @Daily ", "0 0 * * *"}, {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
    {"\t05  09 * JANUARY-Mar,sept Tues-thurs ", "5 9 * 1,2,3,9 2,3,4"},
    {"0 0 * * fri-sun", "0 0 * * 0,5,6"}, {"0 0 * * sun-sun", "0 0 * * 0"},
    {"0/15 * * * *", "*/15 * * * *"}, {"0 22-6/2 * * *", "0 22,0,2,4,6 * * *"},
    {"0 0 * nov-feb fri-mon", "0 0 * 1,2,11,12 0,1,5,6"}, {"0 9 ? * 2", "0 9 * * tue"},
    {"0 0 9 ? * MON-FRI", "0 9 * * 1-5"}, {"0 0 9 * * 1-5", "0 9 * * 1-5"},
    {"0 0 9 ? * fri#2,SUNL", "0 9 * * 5#2,7l"}, {"cron(0 9 ? * mon)", "0 9 * * 1"},
    {"5-50/20,5 1-5/24 * * *", "5,25,45 1 * * *"},
};

static const struct {
    const char *expression;
    enum error_code code;
    const char *message;
} refusals[] = {
    {"", ERROR_SYNTAX, "*five or six fields, not 0*"},
    {"0 9 * *", ERROR_SYNTAX, "*not 4: *minute hour day month weekday*"},
    {"0 9 * * ? *", ERROR_SYNTAX, "*year*write cron=\"0 9 * * ?\""},
    {"cron(15 10 ? * 6L 2027-2030)", ERROR_SYNTAX, "*write cron=\"15 10 ? * FriL\", *until="},
    {"0 15 10 ? * 2-6 *", ERROR_SYNTAX, "*year*write cron=\"0 15 10 ? * Mon-Fri\""},
    {"0 0 9 ? * 2", ERROR_SYNTAX, "*\"0 0 9 ? * Mon\" for Quartz*else cron=\"0 0 9 ? * Tue\""},
    {"0 0 9 ? * 6#3,1-5/2", ERROR_SYNTAX, "* Fri#3,Sun-Thu/2\" for Quartz* Sat#3,Mon-Fri/2\""},
    {"0 0 9 ? * 0", ERROR_SYNTAX, "*; write cron=\"0 0 9 ? * Sun\""},
    {"0 0 9 13 * 5", ERROR_SYNTAX, "*either day field*For either, write cron=\"0 9 13 * Fri\""},
    {"0 0 9 * * */2", ERROR_SYNTAX, "*step of weekdays*cron=\"0 0 9 * * Sun,Tue,Thu,Sat\""},
    {"0 9 * * * 2027", ERROR_RANGE, "*weekday cannot be \"2027\"*Six fields start with the second"},
    {"? 9 * * *", ERROR_SYNTAX, "*minute cannot be \"?\"*"},
    {"0 9 L-31 * *", ERROR_RANGE, "*L-1 to L-30*"},
    {"0 9 L/2 * *", ERROR_SYNTAX, "*L-1 to L-30*"},
    {"0 9 32W * *", ERROR_RANGE, "*day cannot be \"32\"*"},
    {"0 9 * * L", ERROR_SYNTAX, "*weekday cannot be \"L\"*friL*"},
    {"0 9 * * fri#6", ERROR_RANGE, "*# takes 1-5*"},
    {"0 9 L-29 2 *", ERROR_RANGE, "*never fire*"},
    {"H 9 * * *", ERROR_SYNTAX, "*Jenkins*"},
    {"@reboot", ERROR_SYNTAX, "*shorthands are @hourly*"},
    {"@daily 9", ERROR_SYNTAX, "*nothing after them"},
    {"@every 5m", ERROR_SYNTAX, "*write every=*"},
    {"60 * * * *", ERROR_RANGE, "*minute cannot be \"60\"*0-59*"},
    {"0 24 * * *", ERROR_RANGE, "*hour*0-23*"},
    {"0 0 0 * *", ERROR_RANGE, "*day*1-31*"},
    {"0 0 * 13 *", ERROR_RANGE, "*month*1-12 or jan-dec*"},
    {"0 0 * * 8", ERROR_RANGE, "*weekday*0-7*"},
    {"4294967297 * * * *", ERROR_RANGE, "*minute*0-59*"},
    {"0 0 * * jul", ERROR_SYNTAX, "*weekday cannot be \"jul\"*"},
    {"0 0 * ju *", ERROR_SYNTAX, "*month cannot be \"ju\"*"},
    {"1,,2 * * * *", ERROR_SYNTAX, "*minute lacks a value*"},
    {"-1 * * * *", ERROR_SYNTAX, "*minute lacks a value*"},
    {"1-2-3 * * * *", ERROR_SYNTAX, "*cannot be \"2-3\"*"},
    {"*/0 * * * *", ERROR_RANGE, "*step*1-60*"},
    {"*/ * * * *", ERROR_SYNTAX, "*step*"},
    {"*/90 * * * *", ERROR_RANGE, "*every=90m"},
    {"0 0 30 2 *", ERROR_RANGE, "*never fire: month 2 has no day 30*"},
    {"0 0 31 apr,jun,9,11 */2", ERROR_RANGE, "*never fire*"},
};

static const char *const unknown_zones[][2] = {
    {"europe/berlin", "*did you mean Europe/Berlin?"},
    {"Europe/Berln", "*did you mean Europe/Berlin?"},
    {"Berlin", "*did you mean Europe/Berlin?"},
    {"rome", "*did you mean Europe/Rome?"},
    {"America/New York", "*did you mean America/New_York?"},
    {"Europe/Tokyo", "*did you mean Asia/Tokyo?"},
    {"utc", "*did you mean UTC?"},
    {"PST", "*use an IANA name*"},
    {"", "*use an IANA name*"},
    {"tzdata.zi", "*use an IANA name*"},
    {"UTC+3", "*is an offset*"},
    {"+08:00", "*is an offset*"},
    {"/usr/share/zoneinfo/Europe/Berlin", "unknown time zone*"},
    {"../zoneinfo/Europe/Berlin", "unknown time zone*"},
};

static const char *const local_times[][3] = {
    {"Europe/Berlin", "2027-07-01T09:00:00.25Z", "2027-07-01T09:00:00.25+02"},
    {"Europe/Berlin", "2027-03-28T01:59:59.999999Z", "2027-03-28T01:59:59.999999+01"},
    {"Europe/Berlin", "2027-03-28T02:00:00Z", "2027-03-28T03:00:00+02"},
    {"Europe/Berlin", "2027-03-28T02:59:59.5Z", "2027-03-28T03:00:00+02"},
    {"Europe/Berlin", "2027-10-31T02:59:59.5Z", "2027-10-31T02:59:59.5+02"},
    {"Europe/Berlin", "2027-10-31T03:00:00Z", "2027-10-31T03:00:00+01"},
    {"Europe/Berlin", "0001-01-01T12:00:00Z", "0001-01-01T11:06:32Z"},
    {"Asia/Kathmandu", "9999-12-31T12:00:00Z", "9999-12-31T12:00:00+05:45"},
    {"Etc/GMT+3", "2027-01-01T09:00:00Z", "2027-01-01T09:00:00-03"},
    {"Etc/Zulu", "2027-01-01T09:00:00Z", "2027-01-01T09:00:00Z"},
};
/* clang-format on */

static struct zones *zones;
static struct error err;

static void set_up(void)
{
    zones = zones_create();
}

static void tear_down(void)
{
    zones_destroy(zones);
}

static struct cron parsed(const char *expression)
{
    struct cron cron;
    require(cron_parse(text_of(expression), &cron, &err), "%s", err.message);
    return cron;
}

START_TEST(series_fire_when_expected)
{
    struct cron cron = parsed(series[_i].expression);
    const struct zone *zone = zone_named(zones, series[_i].zone);
    const char *const *times = series[_i].times;
    for (size_t i = 1; i < G_N_ELEMENTS(series[_i].times) && times[i]; i++)
        ck_assert_int_eq(cron_next(&cron, zone, instant_us(times[i - 1])), instant_us(times[i]));
}
END_TEST

START_TEST(synonyms_parse_alike)
{
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
        struct cron a = parsed(synonyms[i][0]), b = parsed(synonyms[i][1]);
        require(cron_equal(&a, &b), "%s differs from %s", synonyms[i][0], synonyms[i][1]);
    }
}
END_TEST

START_TEST(refusals_name_the_cause)
{
    struct cron cron;
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        require(!cron_parse(text_of(refusals[i].expression), &cron, &err), "accepted %s",
                refusals[i].expression);
        require_match(err.message, refusals[i].message);
        require(err.code == refusals[i].code, "wrong code: %s", err.message);
    }
    char padded[CRON_BYTES_MAX + 1];
    memset(text_put(padded, TEXT("@daily")), ' ', sizeof padded - strlen("@daily"));
    ck_assert(cron_parse((struct text){padded, CRON_BYTES_MAX}, &cron, &err));
    ck_assert(!cron_parse((struct text){padded, CRON_BYTES_MAX + 1}, &cron, &err));
    ck_assert_int_eq(err.code, ERROR_TOO_BIG);
}
END_TEST

START_TEST(whatever_is_accepted_fires)
{
    static const char alphabet[] = "0123339*,-/ LW#?@\xff";
    struct dice dice = dice_seeded(3);
    const struct zone *zone = zone_named(zones, "America/Santiago");
    int accepted = 0;
    for (int i = 0; i < 50000; i++) {
        char text[] = "*/5 10-12 31 02,04 */2";
        for (long edits = 1 + dice_below(&dice, 3); edits > 0; edits--)
            text[dice_below(&dice, sizeof text - 1)] = alphabet[dice_below(&dice, sizeof alphabet)];
        struct cron cron;
        if (!cron_parse((struct text){text, sizeof text - 1}, &cron, &err))
            continue;
        accepted++;
        int64_t after_us = dice_below(&dice, 4000000000) * US_PER_S;
        int64_t next_us = cron_next(&cron, zone, after_us);
        require(next_us > after_us && next_us != INT64_MAX, "%s after %jd", text,
                (intmax_t)after_us);
    }
    ck_assert_int_gt(accepted, 1000);
}
END_TEST

START_TEST(extreme_times_do_not_overflow)
{
    struct cron cron = parsed("* * * * *");
    const struct zone *zone = zone_named(zones, "Europe/Berlin");
    ck_assert_int_eq(cron_next(&cron, zone, INT64_MAX - 1), INT64_MAX);
    ck_assert_int_lt(cron_next(&cron, zone, INT64_MIN), 0);
}
END_TEST

START_TEST(only_listed_zones_are_found)
{
    const struct zone *zone;
    for (size_t i = 0; i < G_N_ELEMENTS(unknown_zones); i++) {
        require(!zones_find(zones, text_of(unknown_zones[i][0]), &zone, &err), "found %s",
                unknown_zones[i][0]);
        require_match(err.message, unknown_zones[i][1]);
    }
    ck_assert(!zones_find(zones, TEXT("Europe/Berlin\0x"), &zone, &err));
}
END_TEST

START_TEST(missing_zone_files_are_named)
{
    const struct zone *zone;
    const char *folder = scratch_folder();
    setenv("TZDIR", folder, true);
    tear_down();
    set_up();
    ck_assert(zones_find(zones, TEXT("UTC"), &zone, &err));
    ck_assert(!zones_find(zones, TEXT("Europe/Berlin"), &zone, &err));
    require_match(err.message, "*install tzdata*");

    ck_assert(g_file_set_contents(scratch_path(folder, "tzdata.zi"), "L A B/C\n", -1, NULL));
    tear_down();
    set_up();
    ck_assert(!zones_find(zones, TEXT("B/C"), &zone, &err));
    require_match(err.message, "*cannot read the rules of B/C*");
}
END_TEST

START_TEST(local_times_resolve)
{
    for (size_t i = 0; i < G_N_ELEMENTS(local_times); i++) {
        const struct zone *zone = zone_named(zones, local_times[i][0]);
        ck_assert_int_eq(zone_resolve(zone, instant_us(local_times[i][1])),
                         instant_us(local_times[i][2]));
    }
}
END_TEST

START_TEST(a_time_of_day_follows_the_clocks_of_its_zone)
{
    static const char *const rows[][3] = {
        {"2027-03-27T12:00:00+01", "13:00", "2027-03-27T13:00:00+01"},
        {"2027-03-27T12:00:00+01", "9am", "2027-03-28T09:00:00+02"},
        {"2027-03-27T12:00:00+01", "2:30", "2027-03-28T03:00:00+02"},
        {"2027-03-27T12:00:00+01", "today 9:00", "2027-03-27T09:00:00+01"},
        {"2027-03-27T00:30:00+01", "tomorrow 9pm", "2027-03-28T21:00:00+02"},
        {"2027-10-31T02:10:00+01", "02:30", "2027-11-01T02:30:00+01"},
    };
    const struct zone *zone = zone_named(zones, "Europe/Berlin");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct when when;
        ck_assert(when_parse(text_of(rows[i][1]), &when, &err));
        ck_assert_int_eq(zone_resolve_when(zone, when, instant_us(rows[i][0])),
                         instant_us(rows[i][2]));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, series_fire_when_expected, 0, G_N_ELEMENTS(series));
    tcase_add_test(tests, synonyms_parse_alike);
    tcase_add_test(tests, refusals_name_the_cause);
    tcase_add_test(tests, whatever_is_accepted_fires);
    tcase_add_test(tests, extreme_times_do_not_overflow);
    tcase_add_test(tests, only_listed_zones_are_found);
    tcase_add_test(tests, missing_zone_files_are_named);
    tcase_add_test(tests, local_times_resolve);
    tcase_add_test(tests, a_time_of_day_follows_the_clocks_of_its_zone);
}
