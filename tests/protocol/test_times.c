#include "protocol/times.h"
#include "tests/protocol/transcript.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#define MARCH_1_US (INT64_C(1803862800) * US_PER_S) /* 2027-03-01T01:00:00Z */

static void expect_when(const char *text, enum when_kind kind, int64_t us)
{
    struct when when;
    struct error err = {0};
    bool parsed = when_parse(text_of(text), &when, &err);
    ck_assert_msg(parsed && when.kind == kind && when.us == us, "%s gave %lld %s", text,
                  (long long)when.us, err.message);
}

START_TEST(each_form_has_its_value)
{
    static const struct {
        const char *text;
        int64_t us;
    } delays[] =
        {
            {"500ms", 500000},
            {"1.5s", 1500000},
            {"90min", 5400000000},
            {"1h30m", 5400000000},
            {"2days", 172800000000},
            {"+10s", 10000000},
            {"1W", 604800000000},
            {"7MS", 7000},
            {"2MINUTES", 120000000},
            {".5Hour", 1800000000},
            {"NOW", 0},
            {"0", 0},
            {"0s", 0},
            {"36525d", DURATION_US_MAX},
            {"PT30M", 1800000000},
            {"P1DT2H", 93600000000},
            {"p2w", 1209600000000},
            {"P0Y0M0DT0H0M1,5S", 1500000},
            {"1.5\u00b5s", 2},
            {"3\u03bcs", 3},
            {"2001ns", 3},
            {"1.5 hours", 5400000000},
            {" 1 hour, 30 minutes ", 5400000000},
            {"@ 1 day 2 hours", 93600000000},
            {"1 day, 2:00:00.5", 93600500000},
            /* Rounded up, however far down the last digit is. */
            {"0.1us", 1},
            {"1.000000000000000000000000000001s", 1000001},
            {"1.0000010s", 1000001},
            {"0.99999999999999999999999w", 604800000000},
        },
      instants[] = {
          {"2027-03-01T09:00:00+08:00", MARCH_1_US},
          {"2027-03-01t01:00z", MARCH_1_US},
          {"2027-02-28T21:30-0330", MARCH_1_US},
          {"2027-03-01T00:59:60Z", MARCH_1_US},
          {"2027-03-01T01:00:00.0000001Z", MARCH_1_US + 1},
          {"2027-03-01 01:00:00+00", MARCH_1_US},
          {"2027-03-01 06:30 +0530", MARCH_1_US},
          {"2027-03-01 01:00:00 UTC", MARCH_1_US},
          {"2027-03-01T01:00Z[UTC]", MARCH_1_US},
          {"2027-03-01T02:00+01:00[Europe/Paris]", MARCH_1_US},
          {"2027-03-01T01:00:00,25Z", MARCH_1_US + 250000},
          {"Mon, 01 Mar 2027 01:00:00 GMT", MARCH_1_US},
          {"28 Feb 2027 20:00 -0500", MARCH_1_US},
          {"Mon Mar  1 01:00:00 AM UTC 2027", MARCH_1_US},
          {"Mon Mar 01 2027 02:00:00 GMT+0100 (Central European Standard Time)", MARCH_1_US},
          {"2027-03-01 02:00:00 +0100 CET m=+0.000012", MARCH_1_US},
          {"2027-03-01 06:45:00 +0545 +0545", MARCH_1_US},
          {"@1803862800000000001ns", MARCH_1_US + 1},
          {"@1803862800", MARCH_1_US},
          {"@1803862800.25", MARCH_1_US + 250000},
          {"@1803862800000ms", MARCH_1_US},
          {"@1803862800000000.5us", MARCH_1_US + 1},
          {"2000-02-29T00:00Z", 951782400000000},
          {"1969-12-31T23:59:59.9999991Z", 0},
          {"0000-01-01T00:00Z", INSTANT_US_MIN},
          {"9999-12-31T23:59:59.999999Z", INSTANT_US_MAX},
      };
    for (int i = 0; i < COUNT_OF(delays); i++)
        expect_when(delays[i].text, WHEN_DELAY, delays[i].us);
    for (int i = 0; i < COUNT_OF(instants); i++)
        expect_when(instants[i].text, WHEN_INSTANT, instants[i].us);
    expect_when("2027-03-01T01:00", WHEN_LOCAL, MARCH_1_US);
    expect_when("March 1, 2027 1:00 am", WHEN_LOCAL, MARCH_1_US);
    expect_when("09:00", WHEN_TIME_OF_DAY, 32400000000);
    expect_when("12:30 A.M.", WHEN_TIME_OF_DAY, 1800000000);
    expect_when("9pm tomorrow", WHEN_FROM_TODAY, 162000000000);
}
END_TEST

static void expect_refused(const char *text, enum error_code code, const char *advice)
{
    struct when when;
    struct error err;
    ck_assert_msg(!when_parse(text_of(text), &when, &err), "%s was accepted", text);
    ck_assert_msg(err.code == code && strstr(err.message, advice), "%s gave %d %s", text, err.code,
                  err.message);
}

START_TEST(a_wrong_time_shows_the_forms_that_work)
{
    static const char *const rows[][2] = {
        {"0.5", "0.5s"},
        {"5M", "minutes or months"},
        {"1h5M", "minutes or months"},
        {"1h30", "has no unit"},
        {"1x", "'x' in '1x' is not a unit"},
        {"1y", "months or years"},
        {"P1M", "months or years"},
        {"1 mon 2 days", "months or years"},
        {"PT-5M", "negative"},
        {"5m ago", "negative"},
        {"P1H", "not a length"},
        {"PT1S1M", "not a length"},
        {"1,500ms", "no unit"},
        {"2d 09:00", "not a unit"},
        {"3/1/2027 09:00", "order of day, month and year"},
        {"Tue, 01 Mar 2027 09:00 GMT", "is a Monday, not a Tuesday"},
        {"01 Mar 27 09:00 GMT", "four digits"},
        {"2027-03-01 09:00 CST", "abbreviation"},
        {"2027-03-01 09:00 GMT+3", "offset"},
        {"2027-03-01 09:00+00 BC", "'BC' has no place"},
        {"2027-03-01 09:00+01 +02", "'+02' has no place"},
        {"2027-03-01T09:00[Europe/Paris]", "tz=Europe/Paris"},
        {"tomorrow 2027-03-01 09:00", "one year, month and day"},
        {"monday 09:00", "needs its date"},
        {"09:00+01", "needs its date"},
        {"17:00 pm", "on no clock"},
        {"tomorrow", "time of day"},
        {"-5s", "negative"},
        {"", "not a time"},
        {"1.s", "1.5s"},
        {"+", "1.5s"},
        {"1e3s", "unit"},
        {"@", "@1803862800"},
        {"@-1", "@1803862800"},
        {"@1h", "@1803862800"},
        {"2027-03-01", "2027-03-01T09:00Z"},
        {"2027-02-29T00:00Z", "calendar"},
        {"2100-02-29T00:00Z", "calendar"},
        {"2027-00-01T00:00Z", "calendar"},
        {"2027-13-01T00:00Z", "calendar"},
        {"2027-04-31T00:00Z", "calendar"},
        {"2027-03-01T24:00Z", "time of day"},
        {"2027-03-01T09:00Zx", "'Zx' has no place"},
        {"2027-03-01T09:00+8", "offset"},
        {"2027-03-01T09:00:00.Z", "time of day"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        expect_refused(rows[i][0], ERROR_SYNTAX, rows[i][1]);
}
END_TEST

START_TEST(a_likely_mistake_is_refused_with_what_was_meant)
{
    static const char *const rows[][2] = {
        {"30", "*; write 30s, 30ms, 30m or 30h"},
        {"86400", "*; write 86400s, 86400ms or 86400m"},
        {"86400000", "*; write 86400000ms"},
        {"999999999999", "*; write it like 30s or 1h30m"},
        {"20270301", "*; write 2027-03-01T00:00:00Z *"},
        {"20270301T090000+0100", "*; write 2027-03-01T09:00:00+0100"},
        {"1803936600", "*; write @1803936600"},
        {"1803936600.25", "*; write @1803936600.25"},
        {"1803936600000", "*; write @1803936600000ms"},
        {"1803936600000000", "*; write @1803936600000000us"},
        {"1803936600000000001", "*; write @1803936600000001us"},
        {"1803936600s", "*; write @1803936600 (* 20878d21h30m)"},
        {"+1803936600000ms", "*; write @1803936600000ms (*"},
        {"1803936600000000us", "*; write @1803936600000000us (*"},
        {"1803936600000s", "*; write @1803936600000ms"},
        {"1803936600m", "*; write @1803936600"},
        {"@1803936600ms", "* is in 1970, *; write @1803936600"},
        {"@1803936600us", "* is in 1970, *; write @1803936600"},
        {"@1803936600000us", "* is in 1970, *; write @1803936600000ms"},
        {"@1803936600000", "* ahead, *; write @1803936600000ms"},
        {"@1803936600000000ms", "* ahead, *; write @1803936600000000us"},
        {"@1803936600000000000us", "* ahead, *; write @1803936600000000us"},
        {"00:30:00", "*could be a delay or a time of day; write 30m *"},
        {"1:00:00.5", "*; write 1h500ms *"},
        {"36:00:00", "*; write that delay as 1d12h"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct when when;
        struct error err, second;
        ck_assert_msg(!when_parse(text_of(rows[i][0]), &when, &err), "%s", rows[i][0]);
        require_match(err.message, rows[i][1]);
        g_auto(GStrv) words = g_strsplit_set(strchr(err.message, ';'), " ,)", 0);
        for (char **word = words; *word; word++)
            if (**word == '@' || ascii_is_digit(**word))
                ck_assert_msg(when_parse(text_of(*word), &when, &second), "%s", second.message);
    }
    /* Three weeks, "never", and small times that only give an order. */
    expect_when("1803936600ms", WHEN_DELAY, 1803936600000);
    expect_when("3153600000s", WHEN_DELAY, 3153600000 * US_PER_S);
    expect_when("1000000000s", WHEN_DELAY, 1000000000 * US_PER_S);
    expect_when("@1803936", WHEN_INSTANT, 1803936 * US_PER_S);
    expect_when("@4000000000", WHEN_INSTANT, 4000000000 * US_PER_S);
}
END_TEST

START_TEST(no_time_wraps_around)
{
    static const char *const texts[] = {
        "9223372036854775807ms",
        "106752d",
        "36525d1us",
        "18446744073709551617us",
        "9223372036854775807.9us",
        "9223372036854775807us9223372036854775807us2us",
        "@1803862800000",
        "@99999999999999999999999",
        "9999-12-31T23:59:59-00:01",
        "0000-01-01T00:00+00:01",
    };
    for (int i = 0; i < COUNT_OF(texts); i++)
        expect_refused(texts[i], ERROR_RANGE, "100 years");
}
END_TEST

START_TEST(times_are_written_as_people_write_them)
{
    static const char *const durations[] = {"0s",   "1us",   "1.5ms", "500ms",
                                            "1.5s", "1h30m", "6h",    "2d1.000001s"};
    static const char *const instants[] = {"2027-03-01T01:00:00Z", "2027-03-01T01:00:00.25Z",
                                           "0001-01-01T00:00:00.000001Z"};
    static const char *const rates[] = {"100/s", "5/m", "1/10s", "3/1h30m", "2/1.5s", "1/d"};
    char text[RATE_TEXT_MAX];
    struct error err;
    struct when when;
    struct rate rate;
    for (int i = 0; i < COUNT_OF(durations); i++) {
        ck_assert(duration_parse(text_of(durations[i]), &when.us, &err));
        duration_format(text, when.us);
        ck_assert_str_eq(text, durations[i]);
    }
    for (int i = 0; i < COUNT_OF(instants); i++) {
        ck_assert(when_parse(text_of(instants[i]), &when, &err));
        instant_format(text, when.us);
        ck_assert_str_eq(text, instants[i]);
    }
    for (int i = 0; i < COUNT_OF(rates); i++) {
        ck_assert(rate_parse(text_of(rates[i]), &rate, &err));
        rate_format(text, rate);
        ck_assert_str_eq(text, rates[i]);
    }
    char duration[DURATION_TEXT_MAX], instant[INSTANT_TEXT_MAX];
    duration_format(duration, INT64_MAX);
    ck_assert_str_eq(duration, "106751991d4h54.775807s");
    instant_format(instant, INT64_MAX);
    ck_assert_str_eq(instant, "9999-12-31T23:59:59.999999Z");
}
END_TEST

START_TEST(a_wrong_rate_is_refused)
{
    static const char *const rates[] = {"100", "/s",   "1/",   "1.5/s",   "5/M",
                                        "0/s", "1/0s", "1/us", "1/9999w", "1000000001/s"};
    struct error err;
    struct rate rate;
    for (int i = 0; i < COUNT_OF(rates); i++)
        ck_assert_msg(!rate_parse(text_of(rates[i]), &rate, &err), "%s", rates[i]);
}
END_TEST

/* Dates are written by libc's calendar and read by ours, so this also compares the two. */
START_TEST(what_is_written_parses_back)
{
    uint64_t seed = 1;
    for (int round = 0; round < 10000; round++) {
        char duration[DURATION_TEXT_MAX], instant[INSTANT_TEXT_MAX];
        int64_t us = (int64_t)seeded_below(&seed, DURATION_US_MAX) >> seeded_below(&seed, 52);
        duration_format(duration, us);
        expect_when(duration, WHEN_DELAY, us);
        us = INSTANT_US_MIN + (int64_t)seeded_below(&seed, INSTANT_US_MAX - INSTANT_US_MIN);
        instant_format(instant, us);
        expect_when(instant, WHEN_INSTANT, us);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_form_has_its_value);
    tcase_add_test(tests, a_wrong_time_shows_the_forms_that_work);
    tcase_add_test(tests, a_likely_mistake_is_refused_with_what_was_meant);
    tcase_add_test(tests, no_time_wraps_around);
    tcase_add_test(tests, times_are_written_as_people_write_them);
    tcase_add_test(tests, a_wrong_rate_is_refused);
    tcase_add_test(tests, what_is_written_parses_back);
}
