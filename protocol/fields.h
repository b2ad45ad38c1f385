#pragma once

/* What is stored with a job and with a queue. A row is all that it takes for the commands to accept
 * an option, for the journal to store it, and for JSON to show it. */

#include "protocol/request.h"

struct instant {
    int64_t us;
    enum clock_kind clock;
};

/* X(option, type, member, stored tag, JSON name), in the order of the JSON. A tag keeps its meaning
 * for ever; a RATE and an INSTANT take the next one too. NONE is for what no option sets. */
/* clang-format off */
#define JOB_FIELDS(X) \
    X(GROUP, TEXT, group, 11, "group") \
    X(ATTEMPTS, NUMBER, attempts, 1, "max_attempts") \
    X(BACKOFF, TEXT, backoff, 12, "backoff") \
    X(EXPIRES, NUMBER, expires_us, 2, "expires") \
    X(EVERY, NUMBER, every_us, 3, "every") \
    X(NONE, INSTANT, start, 4, NULL) /* of a series, without jitter */ \
    X(CRON, TEXT, cron, 6, "cron") \
    X(TZ, TEXT, zone, 7, "tz") \
    X(JITTER, NUMBER, jitter_us, 13, "jitter") \
    X(UNTIL, NUMBER, until_us, 14, "until") /* Unix time */ \
    X(AMOUNT, NUMBER, firings_max, 15, "count") \
    X(MISSED, NUMBER, missed, 16, "missed") \
    X(URL, TEXT, url, 9, "url") \
    X(ENDPOINT, TEXT, destination, 10, "endpoint") /* with a URL, its origin */ \
    X(TYPE, TEXT, type, 8, "type") \
    X(METHOD, NUMBER, method, 17, "method") \
    X(HEADER, TEXT, headers, 18, "headers") \
    X(NONE, FLAG, headers_may_leave, 19, NULL) /* for a URL: their sender had the webhook right */

#define SETTING_FIELDS(X) \
    X(ATTEMPTS, NUMBER, attempts, 1, "attempts") \
    X(BACKOFF, TEXT, backoff, 13, "backoff") \
    X(NONE, NUMBER, format_1_backoff_us, 2, NULL) /* made into the one above as it is read */ \
    X(MAX_BACKOFF, NUMBER, max_backoff_us, 3, "max-backoff") \
    X(RATE, RATE, rate, 7, "rate") \
    X(CONCURRENCY, NUMBER, concurrency, 14, "concurrency") \
    X(GROUP_CONCURRENCY, NUMBER, group_concurrency, 15, "group-concurrency") \
    X(GROUP_RATE, RATE, group_rate, 16, "group-rate") \
    X(PRIORITY, NUMBER, priority, 18, "priority") \
    X(EXPIRES, NUMBER, expires_us, 4, "expires") \
    X(RETAIN, NUMBER, retain_us, 5, "retain") \
    X(RESTART_GRACE, NUMBER, restart_grace_us, 6, "restart-grace") \
    X(ON_DEAD, TEXT, on_dead, 19, "on-dead") \
    X(URL, TEXT, url, 9, "url") \
    X(ENDPOINT, TEXT, destination, 10, "endpoint") \
    X(NONE, FLAG, paused, 11, "paused") \
    X(NONE, NUMBER, rate_opens_at, 12, NULL) /* when a slow rate next allows a delivery */
/* clang-format on */

#define OPTION_NONE OPTION_COUNT
#define FIELD_C_TYPE_NUMBER int64_t
#define FIELD_C_TYPE_TEXT struct text
#define FIELD_C_TYPE_RATE struct rate
#define FIELD_C_TYPE_INSTANT struct instant
#define FIELD_C_TYPE_FLAG bool
#define FIELD_MEMBER(option, type, member, tag, name) FIELD_C_TYPE_##type member;
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is one term of a list
#define FIELD_BIT(option, type, member, tag, name) | OPTION_BIT(OPTION_##option)

/* In both, zero or empty stands for the default. */
struct job_options {
    JOB_FIELDS(FIELD_MEMBER)
};
struct settings {
    SETTING_FIELDS(FIELD_MEMBER)
};
#define JOB_FIELD_OPTIONS ((0 JOB_FIELDS(FIELD_BIT)) & ~OPTION_BIT(OPTION_NONE))
#define SETTING_OPTIONS ((0 SETTING_FIELDS(FIELD_BIT)) & ~OPTION_BIT(OPTION_NONE))

struct field {
    uint8_t tag;
    enum field_type { FIELD_NUMBER, FIELD_TEXT, FIELD_RATE, FIELD_INSTANT, FIELD_FLAG } type;
    size_t offset, size;
    enum option_name option;
    const char *name;
};
#define FIELD_ROW(values, option, type, member, tag, name)                                         \
    {tag,                                                                                          \
     FIELD_##type,                                                                                 \
     offsetof(struct values, member),                                                              \
     sizeof(((struct values *)0)->member),                                                         \
     OPTION_##option,                                                                              \
     name},

/* Each ends with a row that has no tag. */
extern const struct field job_fields[], setting_fields[];

static inline void *field_in(const struct field *field, const void *values)
{
    return (char *)values + field->offset;
}

/* Set each field whose option the request gives. Texts are borrowed from it. A time is left for
 * the caller to resolve. */
void fields_take(const struct field *fields, void *values, const struct request *request);
/* An OPTION_BIT for each field that is set. */
uint64_t fields_options(const struct field *fields, const void *values);
bool fields_equal(const struct field *fields, const void *a, const void *b);

static inline bool field_is_set(const struct field *field, const void *values)
{
    const void *value = field_in(field, values);
    switch (field->type) {
    case FIELD_TEXT:
        return ((const struct text *)value)->size != 0;
    case FIELD_FLAG:
        return *(const bool *)value;
    case FIELD_RATE:
        return ((const struct rate *)value)->count != 0;
    case FIELD_INSTANT:
        return ((const struct instant *)value)->us || ((const struct instant *)value)->clock;
    default:
        return field->size == sizeof(uint32_t) ? *(const uint32_t *)value != 0
                                               : *(const int64_t *)value != 0;
    }
}
