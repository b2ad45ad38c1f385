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
    {OPTION_EVERY, OPTION_CRON, "a job repeats by one rule, so give one of them"},
    {OPTION_EVERY, OPTION_TZ,
     "every= is a fixed interval in any zone; for a local time of day use cron=\"0 9 * * *\""},
};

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

static bool refuse_local_time(const struct request *request, struct error *err)
{
    char time[INSTANT_TEXT_MAX];
    instant_format(time, request->when.us);
    int size = (int)strlen(time) - 1;
    error_set(err, ERROR_SYNTAX,
              "the time has neither an offset nor a zone; write %s for UTC, or an offset as in "
              "%.*s+08:00",
              time, size, time);
    return command_specs[request->verb].shape == SHAPE_JOB && !request_has(request, OPTION_EVERY) &&
           error_add(err, ", or put a zone such as tz=Europe/Berlin before it");
}

bool request_check(const struct request *request, size_t payload_bytes_max, struct error *err)
{
    if ((uint64_t)request_number(request, OPTION_BYTES, (int64_t)request->payload.size) >
        payload_bytes_max)
        return refuse_payload(err, payload_bytes_max);
    for (size_t i = 0; i < sizeof exclusions / sizeof *exclusions; i++) {
        uint64_t both = OPTION_BIT(exclusions[i].one) | OPTION_BIT(exclusions[i].other);
        if ((request->given & ~request->cleared & both) == both)
            return error_set(err, ERROR_SYNTAX, "%s= and %s= do not go together; %s",
                             option_specs[exclusions[i].one].name.data,
                             option_specs[exclusions[i].other].name.data, exclusions[i].advice);
    }
    if (request->when.kind == WHEN_LOCAL && !request_has(request, OPTION_TZ))
        return refuse_local_time(request, err);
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
