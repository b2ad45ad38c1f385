/* A date is read as parts in any order, each at most once. That one rule covers RFC 3339, RFC 5322,
 * and what date(1), JavaScript and Go print. */

#include "protocol/dates.h"

#include "protocol/amounts.h"
#include "protocol/names.h"
#include "protocol/words.h"

enum part {
    PART_YEAR = 1,
    PART_MONTH = 2,
    PART_DAY = 4,
    PARTS_OF_DATE = 7,
    PART_WEEKDAY = 8,
    PART_RELATIVE_DAY = 16,
    PART_CLOCK = 32,
    PART_OFFSET = 64,
    PART_ZONE = 128,
};

struct date {
    struct text whole, rest, zone;
    struct error *err;
    unsigned parts;
    int year, month, day, weekday, days_ahead;
    int64_t clock_us, offset_us;
};

#define EXAMPLE "2027-03-01T09:00:00+08:00"

const char *const weekday_names[] = {"Sunday",   "Monday", "Tuesday",  "Wednesday",
                                     "Thursday", "Friday", "Saturday", NULL};

static int name_find(const char *const *names, struct text word)
{
    for (int i = 0; names[i]; i++)
        if (word.size >= 3 && word.size <= strlen(names[i]) &&
            text_equal_nocase(word, (struct text){names[i], word.size}))
            return i;
    return -1;
}

int weekday_named(struct text word)
{
    return name_find(weekday_names, word);
}

int month_named(struct text word)
{
    static const char *const names[] = {"January",  "February", "March",  "April",     "May",
                                        "June",     "July",     "August", "September", "October",
                                        "November", "December", NULL};
    return name_find(names, word);
}

int month_length(int year, int month)
{
    static const int lengths[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* Not timegm, which takes a lock and may read the zone file. */
static int64_t day_number(int year, int month, int day)
{
    enum { DAYS_BEFORE_1970 = 719528 };
    int days = year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    for (int earlier = 1; earlier < month; earlier++)
        days += month_length(year, earlier);
    return days + day - 1 - DAYS_BEFORE_1970;
}

static bool is_letter(char c)
{
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static struct text letters_take(struct text *rest)
{
    struct text letters = {rest->data, 0};
    while (letters.size < rest->size && is_letter(rest->data[letters.size]))
        letters.size++;
    *rest = text_after(*rest, letters.size);
    return letters;
}

static bool meridiem_take(struct text *rest, bool *is_pm)
{
    struct text after = blanks_skip(*rest);
    *is_pm = char_take(&after, 'p');
    if (!*is_pm && !char_take(&after, 'a'))
        return false;
    bool dotted = char_take(&after, '.');
    if (!text_equal_nocase(letters_take(&after), TEXT("m")))
        return false;
    if (dotted)
        char_take(&after, '.');
    *rest = after;
    return true;
}

bool word_is_meridiem(struct text word)
{
    return meridiem_take(&word, &(bool){false}) && !word.size;
}

bool word_is_relative_day(struct text word)
{
    return text_equal_nocase(word, TEXT("today")) || text_equal_nocase(word, TEXT("tomorrow"));
}

static bool is_at_clock(struct text rest)
{
    return digits_take(&rest).size &&
           (char_take(&rest, ':') || meridiem_take(&rest, &(bool){false}));
}

bool date_may_start(struct text text)
{
    struct text rest = text;
    if (!digits_take(&rest).size)
        return false;
    if (char_take(&rest, '-') || char_take(&rest, '/') || is_at_clock(text))
        return true;
    if (char_take(&rest, '.'))
        return digits_take(&rest).size && char_take(&rest, '.');
    rest = blanks_skip(rest);
    return month_named(letters_take(&rest)) >= 0;
}

/* Take a number of exactly `size` digits, at most `most`. */
static bool field_take(struct text *rest, size_t size, int most, int *field)
{
    int64_t number;
    if (rest->size < size || !number_read((struct text){rest->data, size}, &number) ||
        number > most)
        return false;
    *field = (int)number;
    *rest = text_after(*rest, size);
    return true;
}

static bool is_at_digit(struct text rest)
{
    return rest.size && ascii_is_digit(rest.data[0]);
}

static bool refuse_part(struct date *date, struct text from)
{
    return error_set(date->err, ERROR_SYNTAX,
                     "'%s' has no place in the time '%s'; write it like " EXAMPLE,
                     EXCERPT(word_peek(from)), EXCERPT(date->whole));
}

static bool note(struct date *date, unsigned parts, struct text from)
{
    if (date->parts & parts)
        return refuse_part(date, from);
    date->parts |= parts;
    return true;
}

static bool read_numeric_date(struct date *date)
{
    struct text *rest = &date->rest;
    if (!field_take(rest, 4, 9999, &date->year) || !char_take(rest, '-') ||
        !field_take(rest, 2, 99, &date->month) || !char_take(rest, '-') ||
        !field_take(rest, 2, 99, &date->day) || is_at_digit(*rest))
        return error_set(date->err, ERROR_SYNTAX,
                         "the order of day, month and year in '%s' differs from place to place; "
                         "write year, month and day like " EXAMPLE,
                         EXCERPT(date->whole));
    if (rest->size > 1 && ascii_is_digit(rest->data[1]))
        char_take(rest, 't');
    return true;
}

static bool clock_take(struct text *rest, int64_t *us)
{
    enum { LEAP_SECOND = 60 };
    int hour, minute = 0, second = 0;
    struct amount fraction = {0};
    if (!field_take(rest, is_at_digit(text_after(*rest, 1)) ? 2 : 1, 23, &hour))
        return false;
    if (char_take(rest, ':') && !field_take(rest, 2, 59, &minute))
        return false;
    if (char_take(rest, ':')) {
        if (!field_take(rest, 2, LEAP_SECOND, &second))
            return false;
        if (rest->size > 1 && ascii_is_digit(rest->data[1]) &&
            (char_take(rest, '.') || char_take(rest, ',')))
            fraction.fraction = digits_take(rest);
    }
    bool is_pm;
    if (meridiem_take(rest, &is_pm)) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + (is_pm ? 12 : 0);
    }
    *us = hour * US_PER_HOUR + minute * US_PER_MINUTE + second * US_PER_S +
          amount_us(fraction, US_PER_S);
    return !is_at_digit(*rest) && !char_take(rest, '.');
}

static bool read_number(struct date *date)
{
    struct text from = date->rest, after = from, digits = digits_take(&after);
    if (after.size && strchr("-/.", after.data[0]))
        return note(date, PARTS_OF_DATE, from) && read_numeric_date(date);
    if (is_at_clock(from))
        return note(date, PART_CLOCK, from) &&
               (clock_take(&date->rest, &date->clock_us) ||
                error_set(date->err, ERROR_SYNTAX,
                          "the time of day in '%s' is on no clock; write it like 09:00, "
                          "21:30:15.25 or 9:30pm",
                          EXCERPT(date->whole)));
    if (digits.size == 4)
        return note(date, PART_YEAR, from) && field_take(&date->rest, 4, 9999, &date->year);
    if (digits.size > 2 || !field_take(&date->rest, digits.size, 99, &date->day))
        return refuse_part(date, from);
    if ((date->parts & PARTS_OF_DATE) == (PART_DAY | PART_MONTH))
        return error_set(date->err, ERROR_SYNTAX, "the year in '%s' needs four digits",
                         EXCERPT(date->whole));
    return note(date, PART_DAY, from);
}

/* "+08", "+0800", "+08:00" or "+00:09:21". */
static bool offset_take(struct text *rest, int64_t *us)
{
    bool behind = char_take(rest, '-');
    int hours, minutes = 0, seconds = 0;
    if ((!behind && !char_take(rest, '+')) || !field_take(rest, 2, 23, &hours) ||
        ((char_take(rest, ':') || is_at_digit(*rest)) && !field_take(rest, 2, 59, &minutes)) ||
        (char_take(rest, ':') && !field_take(rest, 2, 59, &seconds)))
        return false;
    *us = (behind ? -1 : 1) * (hours * US_PER_HOUR + minutes * US_PER_MINUTE + seconds * US_PER_S);
    return !is_at_digit(*rest);
}

static bool is_abbreviation(struct text word)
{
    return word.size >= 3 && word.size <= 5 && word.data[0] <= 'Z' &&
           word.data[word.size - 1] <= 'Z' && month_named(word) < 0 && weekday_named(word) < 0;
}

static bool read_offset(struct date *date)
{
    if (!offset_take(&date->rest, &date->offset_us))
        return error_set(date->err, ERROR_SYNTAX,
                         "the offset in '%s' is not one; write Z, +08, +0530 or -03:00",
                         EXCERPT(date->whole));
    /* Go adds the zone's abbreviation, which for some zones is the offset again. */
    struct text named = blanks_skip(date->rest), numbered = named;
    int64_t again_us;
    if (named.size == date->rest.size)
        return true;
    if (is_abbreviation(letters_take(&named)))
        date->rest = named;
    else if (offset_take(&numbered, &again_us) && again_us == date->offset_us)
        date->rest = numbered;
    return true;
}

static bool is_at_sign(struct text rest)
{
    return char_take(&rest, '+') || char_take(&rest, '-');
}

static bool read_word(struct date *date)
{
    struct text from = date->rest, word = letters_take(&date->rest);
    if (text_equal_nocase(word, TEXT("Z")))
        return note(date, PART_OFFSET, from);
    if (text_equal_nocase(word, TEXT("UTC")) || text_equal_nocase(word, TEXT("GMT")) ||
        text_equal_nocase(word, TEXT("UT")))
        return note(date, PART_OFFSET, from) && (!is_at_sign(date->rest) || read_offset(date));
    if (text_starts_with(date->rest, TEXT("/"))) {
        date->rest = from;
        date->zone = word_take(&date->rest);
        return note(date, PART_ZONE, from);
    }
    if (month_named(word) >= 0) {
        date->month = month_named(word) + 1;
        return note(date, PART_MONTH, from);
    }
    if (weekday_named(word) >= 0) {
        date->weekday = weekday_named(word);
        return note(date, PART_WEEKDAY, from);
    }
    if (word_is_relative_day(word)) {
        date->days_ahead = word.size == strlen("tomorrow");
        return note(date, PART_RELATIVE_DAY, from);
    }
    if (text_equal_nocase(word, TEXT("at")) && !(date->parts & PART_CLOCK) &&
        is_at_digit(blanks_skip(date->rest)))
        return true;
    /* Go's reading of its monotonic clock. */
    if (text_starts_with(from, TEXT("m=")) && date->parts & PART_OFFSET)
        return word_take(&date->rest).size;
    if (date->parts & PART_CLOCK && !(date->parts & PART_OFFSET) && is_abbreviation(word))
        return error_set(date->err, ERROR_SYNTAX,
                         "%s in '%s' is an abbreviation, and several places can share one; give "
                         "the offset, as in +0100, or a zone such as Europe/Berlin",
                         EXCERPT(word), EXCERPT(date->whole));
    if (date->parts)
        return refuse_part(date, from);
    return error_set(date->err, ERROR_SYNTAX,
                     "'%s' is not a time; write a delay (500ms, 1.5s, 1h30m), now, a date "
                     "(" EXAMPLE ") or Unix time (@1803862800)",
                     EXCERPT(date->whole));
}

/* "[Europe/Paris]", or a comment such as "(Central European Time)". */
static bool read_brackets(struct date *date)
{
    struct text from = date->rest;
    bool is_zone = from.data[0] == '[';
    const char *end = memchr(from.data, is_zone ? ']' : ')', from.size);
    if (!end || end == from.data + 1 || (!is_zone && !(date->parts & PART_OFFSET)))
        return refuse_part(date, from);
    date->rest = text_after(from, (size_t)(end + 1 - from.data));
    if (is_zone)
        date->zone = (struct text){from.data + 1, (size_t)(end - from.data - 1)};
    return !is_zone || note(date, PART_ZONE, from);
}

static bool read_part(struct date *date)
{
    char first = date->rest.data[0];
    if (ascii_is_digit(first))
        return read_number(date);
    if (is_at_sign(date->rest) && date->parts & PART_CLOCK)
        return note(date, PART_OFFSET, date->rest) && read_offset(date);
    return first == '[' || first == '(' ? read_brackets(date) : read_word(date);
}

static bool finish_clock(struct date *date, struct when *when)
{
    if (date->parts & PART_WEEKDAY || date->offset_us)
        return error_set(date->err, ERROR_SYNTAX, "'%s' needs its date; write it like " EXAMPLE,
                         EXCERPT(date->whole));
    if (date->parts & PART_OFFSET)
        date->zone = TEXT("UTC");
    *when = (struct when){date->parts & PART_RELATIVE_DAY ? WHEN_FROM_TODAY : WHEN_TIME_OF_DAY,
                          date->days_ahead * US_PER_DAY + date->clock_us};
    return true;
}

static bool finish_date(struct date *date, struct when *when)
{
    if ((date->parts & (PARTS_OF_DATE | PART_RELATIVE_DAY)) != PARTS_OF_DATE)
        return error_set(date->err, ERROR_SYNTAX,
                         "'%s' needs one year, month and day; write it like " EXAMPLE,
                         EXCERPT(date->whole));
    if (date->month < 1 || date->month > 12 || date->day < 1 ||
        date->day > month_length(date->year, date->month))
        return error_set(date->err, ERROR_SYNTAX, "there is no day %04d-%02d-%02d in the calendar",
                         date->year, date->month, date->day);
    int64_t day = day_number(date->year, date->month, date->day);
    if (date->parts & PART_WEEKDAY && date->weekday != weekday_of(day))
        return error_set(date->err, ERROR_SYNTAX, "%04d-%02d-%02d is a %s, not a %s", date->year,
                         date->month, date->day, weekday_names[weekday_of(day)],
                         weekday_names[date->weekday]);
    /* The offset settles the instant, whatever the zone's rules have become. */
    if (date->parts & PART_OFFSET)
        date->zone = TEXT("");
    *when = (struct when){date->parts & PART_OFFSET ? WHEN_INSTANT : WHEN_LOCAL,
                          day * US_PER_DAY + date->clock_us - date->offset_us};
    return (when->us >= INSTANT_US_MIN && when->us <= INSTANT_US_MAX) ||
           error_set(date->err, ERROR_RANGE,
                     "'%s' is outside the years 0000 to 9999; give a time up to 100 years ahead",
                     EXCERPT(date->whole));
}

static bool refuse_without_clock(const struct date *date)
{
    error_set(date->err, ERROR_SYNTAX, "'%s' needs a time of day; write it like ",
              EXCERPT(date->whole));
    if (date->parts & PART_RELATIVE_DAY)
        return error_add(date->err, "\"tomorrow 09:00\"");
    if ((date->parts & PARTS_OF_DATE) != PARTS_OF_DATE)
        return error_add(date->err, EXAMPLE);
    return error_add(date->err, "%04d-%02d-%02dT09:00Z, or with an offset in place of the Z",
                     date->year, date->month, date->day);
}

bool date_parse(struct text text, struct when *when, struct text *zone, struct error *err)
{
    struct date date = {.whole = text, .rest = text, .zone = TEXT(""), .err = err};
    if (!text.size)
        return read_word(&date);
    while (date.rest.size) {
        if (!read_part(&date))
            return false;
        char_take(&date.rest, ',');
        date.rest = blanks_skip(date.rest);
    }
    if (!(date.parts & PART_CLOCK))
        return refuse_without_clock(&date);
    bool is_read =
        date.parts & PARTS_OF_DATE ? finish_date(&date, when) : finish_clock(&date, when);
    *zone = date.zone;
    return is_read;
}
