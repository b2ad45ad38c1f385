#include "protocol/rules.h"

#include "protocol/commands.h"
#include "protocol/names.h"
#include "protocol/times.h"
#include "protocol/words.h"

#include <sys/param.h>

static const struct {
    enum option_name one, other;
    const char *advice;
} exclusions[] = {
    {OPTION_URL, OPTION_ENDPOINT, "a webhook goes to one place, so give one of them"},
    {OPTION_PAYLOAD, OPTION_BYTES, "a job has one payload, so give one of them"},
    {OPTION_SERIAL, OPTION_DRY_RUN, "a serial number is stored, so give one of them"},
    {OPTION_EVERY, OPTION_CRON, "a job repeats by one rule, so give one of them"},
    {OPTION_EVERY, OPTION_TZ,
     "every= is a fixed interval in any zone; for a local time of day use cron=\"0 9 * * *\""},
};

#define SERIES_OPTIONS (OPTION_BIT(OPTION_EVERY) | OPTION_BIT(OPTION_CRON))

static const struct {
    enum option_name option;
    uint64_t needs_one_of;
    const char *which;
} needs[] = {
    {OPTION_UNTIL, SERIES_OPTIONS, "every= or cron="},
    {OPTION_AMOUNT, SERIES_OPTIONS, "every= or cron="},
    {OPTION_MISSED, SERIES_OPTIONS, "every= or cron="},
    {OPTION_METHOD, OPTION_BIT(OPTION_URL), "url="},
};

uint64_t options_without_use(uint64_t options)
{
    uint64_t useless = 0;
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++)
        useless |= options & needs[i].needs_one_of ? 0 : OPTION_BIT(needs[i].option);
    return options & useless;
}

bool refuse_useless_option(uint64_t useless, struct error *err)
{
    size_t i = 0;
    while (!(useless & OPTION_BIT(needs[i].option)))
        i++;
    return error_set(err, ERROR_SYNTAX, "%s= is only for a job that has %s",
                     option_specs[needs[i].option].name.data, needs[i].which);
}

bool line_has_payload(struct text line, struct text *payload)
{
    struct text rest = line;
    enum verb verb = verb_find(word_take(&rest));
    if (verb >= VERB_COUNT || command_specs[verb].shape != SHAPE_JOB)
        return false;
    word_take(&rest);
    struct term term;
    do
        term_take(&rest, &term);
    while (term.kind != TERM_WORD);
    when_word_finish(&term.whole, &rest);
    *payload = payload_in(rest);
    return rest.size > 0;
}

static bool refuse_payload(struct error *err, size_t payload_bytes_max)
{
    return error_set(err, ERROR_TOO_BIG,
                     "a payload is at most %zu bytes; send a reference to the data, or raise the "
                     "daemon's max-payload",
                     payload_bytes_max);
}

bool line_size_check(struct text line, size_t payload_bytes_max, struct error *err)
{
    struct text payload;
    if (line.size <= LINE_BYTES_MAX)
        return true;
    if (!line_has_payload(line, &payload) || line.size - payload.size > LINE_BYTES_MAX)
        return error_set(err, ERROR_TOO_BIG,
                         "a line is at most %d bytes, not counting the payload of a PUT",
                         LINE_BYTES_MAX);
    return payload.size <= payload_bytes_max || refuse_payload(err, payload_bytes_max);
}

static bool refuse_local_time(const struct request *request, struct when when, struct error *err)
{
    char time[DURATION_TEXT_MAX];
    if (when.kind == WHEN_LOCAL) {
        instant_format(time, when.us);
        error_set(err, ERROR_SYNTAX,
                  "the time has neither an offset nor a zone; write %s for UTC, or an offset as in "
                  "%.*s+08:00",
                  time, (int)strlen(time) - 1, time);
    } else {
        duration_format(time, when.us);
        error_set(err, ERROR_SYNTAX,
                  "a time of day needs a zone; give the date and offset too, as in "
                  "2027-03-01T09:00+08:00");
        if (when.kind == WHEN_TIME_OF_DAY)
            error_add(err, ", or write %s if it is a delay", time);
    }
    return command_specs[request->verb].options & OPTION_BIT(OPTION_TZ) &&
           !request_has(request, OPTION_EVERY) &&
           error_add(err, ", or put a zone such as tz=Europe/Berlin before it");
}

/* Take a zone that was named in a time or in a cron expression as the request's tz=. */
__attribute__((noinline)) static bool adopt_zone(struct request *request, struct text zone,
                                                 struct error *err)
{
    struct text given = request_text(request, OPTION_TZ);
    if (request_has(request, OPTION_TZ) && !text_equal(given, zone))
        return error_set(err, ERROR_SYNTAX, "two zones are named, '%s' and '%s'; give one",
                         EXCERPT(given), EXCERPT(zone));
    request->given |= OPTION_BIT(OPTION_TZ);
    return option_parse(OPTION_TZ, zone, &request->options[OPTION_TZ], err);
}

bool request_set_when(struct request *request, struct text text, struct error *err)
{
    struct text zone;
    if (!when_parse_with_zone(text, &request->when, &zone, err))
        return false;
    if (!zone.size)
        return true;
    return command_specs[request->verb].options & OPTION_BIT(OPTION_TZ)
               ? adopt_zone(request, zone, err)
               : refuse_local_time(request, request->when, err);
}

static bool adopt_cron_zone(struct request *request, struct error *err)
{
    struct text rest = request_text(request, OPTION_CRON), word = word_take(&rest);
    size_t name_size = text_starts_with(word, TEXT("CRON_TZ=")) ? strlen("CRON_TZ=")
                       : text_starts_with(word, TEXT("TZ="))    ? strlen("TZ=")
                                                                : 0;
    if (!name_size)
        return true;
    return adopt_zone(request, text_after(word, name_size), err) &&
           option_parse(OPTION_CRON, blanks_skip(rest), &request->options[OPTION_CRON], err);
}

static bool check_options(const struct request *request, struct error *err)
{
    for (size_t i = 0; i < sizeof exclusions / sizeof *exclusions; i++) {
        uint64_t both = OPTION_BIT(exclusions[i].one) | OPTION_BIT(exclusions[i].other);
        if ((request->given & ~request->cleared & both) == both)
            return error_set(err, ERROR_SYNTAX, "%s= and %s= do not go together; %s",
                             option_specs[exclusions[i].one].name.data,
                             option_specs[exclusions[i].other].name.data, exclusions[i].advice);
    }
    uint64_t useless = options_without_use(request_options_set(request));
    if (useless && command_specs[request->verb].shape == SHAPE_JOB)
        return refuse_useless_option(useless, err);
    static const enum option_name times[] = {OPTION_UNTIL, OPTION_FROM, OPTION_TO};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        if (when_needs_zone(request_when(request, times[i])) &&
            !request_text(request, OPTION_TZ).size)
            return refuse_local_time(request, request_when(request, times[i]), err);
    return true;
}

static bool check_span(const struct request *request, struct error *err)
{
    const struct command_spec *spec = &command_specs[request->verb];
    bool has_group = request_has(request, OPTION_GROUP);
    bool has_id = request->id.size || request_has(request, OPTION_ID);
    bool takes_id = spec->result == RESULT_EVENTS;
    return !spec->spans_queues || (has_id ? takes_id : has_group) ||
           error_set(err, ERROR_SYNTAX,
                     "a queue name has no *; %s takes a prefix only with group=%s", spec->name.data,
                     takes_id ? " or id=" : ", and no id");
}

bool request_check(struct request *request, size_t payload_bytes_max, struct error *err)
{
    size_t payload_size = request->payload.size + request_text(request, OPTION_PAYLOAD).size;
    if ((uint64_t)request_number(request, OPTION_BYTES, (int64_t)payload_size) > payload_bytes_max)
        return refuse_payload(err, payload_bytes_max);
    /* Most commands have no other options. */
    if (request->given & ~(OPTION_BIT(OPTION_ID) | OPTION_BIT(OPTION_BYTES)) &&
        (!adopt_cron_zone(request, err) || !check_options(request, err)))
        return false;
    if (when_needs_zone(request->when) && !request_text(request, OPTION_TZ).size)
        return refuse_local_time(request, request->when, err);
    if (request->queue_is_prefix && !check_span(request, err))
        return false;
    if (request->verb == VERB_RESTORE && !request_has(request, OPTION_ID))
        return error_set(err, ERROR_SYNTAX, "RESTORE needs id=, as in: %s",
                         command_specs[VERB_RESTORE].examples[0]);
    if (request->id.size && request_has(request, OPTION_ID))
        return error_set(err, ERROR_SYNTAX, "the id is given twice; give it once");
    if (request->verb == VERB_PURGE && request_has(request, OPTION_PREFIX) &&
        !request_text(request, OPTION_PREFIX).size)
        return error_set(err, ERROR_SYNTAX,
                         "an empty prefix= would purge every job; leave it out if you mean that");
    return true;
}

static bool starts_nocase(struct text text, struct text prefix)
{
    return text_equal_nocase((struct text){text.data, MIN(text.size, prefix.size)}, prefix);
}

static bool is_http_method(struct text word)
{
    struct text methods = TEXT("POST HEAD DELETE OPTIONS PATCH CONNECT TRACE PRI");
    while (methods.size)
        if (text_equal_nocase(word, word_take(&methods)))
            return true;
    return false;
}

bool line_is_http(struct text line, bool cut)
{
    struct text method = word_take(&line), target = word_take(&line), version = word_take(&line);
    bool has_path = text_starts_with(target, TEXT("/")) || starts_nocase(target, TEXT("http://")) ||
                    starts_nocase(target, TEXT("https://"));
    bool has_version = starts_nocase(version, TEXT("HTTP/"));
    enum verb verb = verb_find(method);
    /* GET and PUT are ours too, and a queue's name may start with a slash. */
    if (verb == VERB_GET || verb == VERB_PUT)
        return has_path && (has_version || (cut && target.size > QUEUE_NAME_BYTES_MAX));
    return verb == VERB_COUNT && (has_version || (has_path && is_http_method(method)) ||
                                  starts_nocase(method, TEXT("Host:")));
}
