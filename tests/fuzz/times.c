/* A time, a duration or a rate is refused with a reason, or is in range and reads back from its
 * written form. The C library is the judge of instants. */

#include "protocol/times.h"
#include "tests/fuzz/targets.h"

#include <time.h>

static void check_delay(int64_t us)
{
    char written[DURATION_TEXT_MAX];
    struct error err;
    int64_t again = -1;
    must(us >= 0 && us <= DURATION_US_MAX);
    duration_format(written, us);
    must(duration_parse(text_of(written), &again, &err) && again == us);
}

static void check_instant(int64_t us)
{
    char written[INSTANT_TEXT_MAX], expected[INSTANT_TEXT_MAX * 3];
    struct error err;
    struct when again;
    must(us >= INSTANT_US_MIN && us <= INSTANT_US_MAX);
    instant_format(written, us);
    must(when_parse(text_of(written), &again, &err));
    must(again.kind == WHEN_INSTANT && again.us == us);

    struct tm parts;
    gmtime_r(&(time_t){us / US_PER_S - (us % US_PER_S < 0)}, &parts);
    snprintf(expected, sizeof expected, "%04d-%02d-%02dT%02d:%02d:%02d", parts.tm_year + 1900,
             parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
    must(text_starts_with(text_of(written), text_of(expected)));
}

static void check_rate(struct rate rate)
{
    char written[RATE_TEXT_MAX];
    struct error err;
    struct rate again;
    must(rate.count > 0 && rate.count <= RATE_COUNT_MAX && rate.per_us > 0);
    rate_format(written, rate);
    must(rate_parse(text_of(written), &again, &err));
    must(again.count == rate.count && again.per_us == rate.per_us);
}

int fuzz_times(const uint8_t *data, size_t size)
{
    struct text text = {(const char *)data, size};
    struct error err = {0};
    struct when when;
    bool is_when = when_parse(text, &when, &err);
    if (!is_when)
        must(err.message[0] && (err.code == ERROR_SYNTAX || err.code == ERROR_RANGE));
    else if (when.kind == WHEN_DELAY)
        check_delay(when.us);
    else
        check_instant(when.us);

    int64_t us;
    if (duration_parse(text, &us, &err)) {
        must(is_when && when.kind == WHEN_DELAY && when.us == us);
        /* Rounded up: only a delay written with no digit but 0 is none. */
        for (size_t i = 0; !us && i < size; i++)
            must(data[i] < '1' || data[i] > '9');
    }
    struct rate rate;
    if (rate_parse(text, &rate, &err))
        check_rate(rate);
    return 0;
}
