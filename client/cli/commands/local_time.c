#include "client/cli/commands/local_time.h"

#include "protocol/misplaced.h"
#include "protocol/time_advice.h"
#include "protocol/times.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

enum { DAY_S = 86400 };

/* Set the date from the start of `typed`, and return the rest; NULL if it names no day. */
static const char *read_day(const char *typed, struct tm *time)
{
    if (strncasecmp(typed, "today", strlen("today")) == 0)
        return typed + strlen("today");
    if (strncasecmp(typed, "tomorrow", strlen("tomorrow")) == 0) {
        time->tm_mday++;
        timegm(time);
        return typed + strlen("tomorrow");
    }
    struct tm date = {0};
    const char *rest = strspn(typed, "0123456789") == 4 ? strptime(typed, "%Y-%m-%d", &date) : NULL;
    if (rest)
        *time = date;
    return rest;
}

static bool read_clock(const char *typed, struct tm *time)
{
    /* "p.m." */
    char plain[WHEN_TEXT_MAX] = "";
    for (size_t from = 0, to = 0; typed[from] && to + 1 < sizeof plain; from++)
        if (typed[from] != '.' || !from || !isalpha((unsigned char)typed[from - 1]))
            plain[to++] = typed[from];

    static const char *const forms[] = {"%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p", "%I %p"};
    const char *colon = strchr(typed, ':');
    if (colon && strspn(colon + 1, "0123456789") != 2)
        return false;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        struct tm clock = {0};
        const char *rest = strptime(plain, forms[i], &clock);
        if (rest && !*rest) {
            time->tm_hour = clock.tm_hour;
            time->tm_min = clock.tm_min;
            time->tm_sec = clock.tm_sec;
            return true;
        }
    }
    return false;
}

static bool is_day(const char *typed)
{
    const char *rest = read_day(typed, &(struct tm){0});
    return rest && !*rest;
}

static bool is_relative_day(const char *word)
{
    return is_day(word) && isalpha((unsigned char)*word);
}

static bool is_clock(const char *typed)
{
    return read_clock(typed, &(struct tm){0});
}

bool local_time_goes_on(const char *typed, const char *word)
{
    if (is_day(typed))
        return isdigit((unsigned char)*word);
    struct when when;
    if (word_is_meridiem(text_of(word)))
        return strchr(typed, ':') || !when_parse(text_of(typed), &when, &(struct error){0});
    return is_clock(typed) && is_relative_day(word);
}

static bool names_a_day(const char *word)
{
    const char *rest = strptime(word, "%A", &(struct tm){0});
    return (rest && !*rest) || is_day(word) ||
           word_is_among(text_of(word), TEXT("tonight yesterday morning afternoon evening"));
}

bool local_time_may_go_on(const char *typed, const char *word)
{
    struct when when;
    int64_t unused_us;
    if (!when_parse(text_of(typed), &when, &(struct error){0}) || when.kind == WHEN_LOCAL)
        return word_is_zone(text_of(word)) || (is_clock(typed) && names_a_day(word));
    /* "1day 00:30:00" and "2d 09:00" */
    return when.kind == WHEN_DELAY && when.us &&
           (strcasecmp(word, "ago") == 0 ||
            (when.us % US_PER_DAY == 0 && clock_reading_parse(text_of(word), &unused_us)));
}

static long offset_at(time_t instant)
{
    struct tm local;
    return localtime_r(&instant, &local) ? local.tm_gmtoff : 0;
}

/* The instants, earlier first, at which clocks show `shown`: none in a gap, two in a repeat. */
static size_t instants_of(time_t shown, time_t found[2])
{
    long offsets[] = {offset_at(shown - DAY_S), offset_at(shown + DAY_S)};
    size_t count = 0;
    for (size_t i = 0; i < 2; i++)
        if (offset_at(shown - offsets[i]) == offsets[i] && (i == 0 || offsets[0] != offsets[1]))
            found[count++] = shown - offsets[i];
    return count;
}

static void format_with_offset(char when[WHEN_TEXT_MAX], time_t instant)
{
    struct tm local;
    size_t size = strftime(when, WHEN_TEXT_MAX, "%FT%T%z", localtime_r(&instant, &local));
    memmove(when + size - 1, when + size - 2, 3);
    when[size - 2] = ':';
}

static bool resolve(time_t shown, char when[WHEN_TEXT_MAX], struct error *err)
{
    time_t found[2];
    size_t count = instants_of(shown, found);
    if (count == 0)
        return error_set(err, ERROR_RANGE, "the clocks here skip %s: give another time", when);
    format_with_offset(when, found[0]);
    if (count == 1)
        return true;
    char second[WHEN_TEXT_MAX];
    format_with_offset(second, found[1]);
    return error_set(err, ERROR_RANGE, "the clocks here show that time twice: give %s or %s", when,
                     second);
}

/* "9pm tomorrow" becomes "tomorrow 9pm". */
static const char *with_day_first(const char *typed, char room[WHEN_TEXT_MAX])
{
    const char *space = strrchr(typed, ' ');
    if (!space || !is_relative_day(space + 1))
        return typed;
    snprintf(room, WHEN_TEXT_MAX, "%s %.*s", space + 1, (int)(space - typed), typed);
    return room;
}

/* PostgreSQL, Python and .NET print delays as 00:30:00. */
static bool is_also_a_delay(const char *clock, int64_t *us)
{
    return strchr(clock, ':') != strrchr(clock, ':') && clock_reading_parse(text_of(clock), us);
}

static bool refuse_as_ambiguous(const char *clock, int64_t us, bool has_passed, struct error *err)
{
    char delay[DURATION_TEXT_MAX];
    duration_format(delay, us);
    return error_set(err, ERROR_SYNTAX,
                     "'%s' could be a delay or a time of day; write %s for the delay, or %s %s",
                     clock, delay, has_passed ? "tomorrow" : "today", clock);
}

bool local_time_translate(const char *typed, time_t now, bool keep_local, char when[WHEN_TEXT_MAX],
                          struct error *err)
{
    if (snprintf(when, WHEN_TEXT_MAX, "%s", typed) >= WHEN_TEXT_MAX)
        return error_set(err, ERROR_SYNTAX, "that is too long for a time, such as 30m or 09:00");
    /* Most times are delays, which need no zone to be loaded. */
    if (is_delay_with_units(text_of(typed)) || (!strchr(typed, ':') && !strpbrk(typed, "aApP")))
        return true;

    char reordered[WHEN_TEXT_MAX];
    typed = with_day_first(typed, reordered);
    struct tm time;
    tzset();
    localtime_r(&now, &time);
    time_t now_shown = now + time.tm_gmtoff;
    const char *rest = read_day(typed, &time);
    bool parted = rest && (*rest == ' ' || toupper((unsigned char)*rest) == 'T');
    if (parted && isdigit((unsigned char)*typed))
        when[rest - typed] = 'T';
    if ((rest && !parted) || !read_clock(rest ? rest + 1 : typed, &time))
        return true;

    int month = time.tm_mon;
    time_t shown = timegm(&time);
    if (rest && time.tm_mon != month)
        return error_set(err, ERROR_RANGE, "there is no day %.*s", (int)(rest - typed), typed);
    int64_t delay_us;
    if (is_also_a_delay(typed, &delay_us))
        return refuse_as_ambiguous(typed, delay_us, shown < now_shown, err);
    if (!rest && shown < now_shown)
        shown += DAY_S;
    strftime(when, WHEN_TEXT_MAX, "%FT%T", gmtime_r(&shown, &time));
    return keep_local || resolve(shown, when, err);
}
