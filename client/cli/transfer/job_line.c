#include "client/cli/transfer/job_line.h"

#include "client/cli/output/base64.h"
#include "client/cli/output/output.h"
#include "client/cli/transfer/json_tokens.h"
#include "protocol/names.h"
#include "protocol/time_advice.h"
#include "protocol/times.h"
#include "protocol/words.h"

enum { DIGITS_MAX = 18 };

/* Up to here, a double holds every whole number. */
#define EXACT_REAL_MAX 9007199254740992.0

enum field {
    ID,
    QUEUE,
    DUE,
    DUE_MS,
    PAYLOAD,
    PAYLOAD_BASE64,
    ATTEMPTS,
    MAX_ATTEMPTS,
    CRON,
    ENDPOINT,
    /* From here to PAST_END, what only a job with a past has. */
    STATE,
    LAST_ERROR,
    LATE,
    CLOCK,
    RETRY_AT,
    ENDED_AT,
    FAILED_FIRINGS,
    PAST_END
};
enum kind { STRING, INTEGER, BOOLEAN };

#define FIELD(name, kind, option)                                                                  \
    {                                                                                              \
        {name, sizeof(name) - 1}, {option, sizeof(option) - 1}, kind                               \
    }

static const struct field_spec {
    struct text name;
    struct text option; /* of RESTORE; empty if it is none */
    enum kind kind;
} field_specs[] = {
    [ID] = FIELD("id", STRING, ""),
    [QUEUE] = FIELD("queue", STRING, ""),
    [DUE] = FIELD("due", STRING, ""),
    [DUE_MS] = FIELD("due_ms", INTEGER, ""),
    [PAYLOAD] = FIELD("payload", STRING, ""),
    [PAYLOAD_BASE64] = FIELD("payload_base64", STRING, ""),
    [ATTEMPTS] = FIELD("attempts", INTEGER, "tried="),
    [MAX_ATTEMPTS] = FIELD("max_attempts", INTEGER, "attempts="),
    [CRON] = FIELD("cron", STRING, "cron="),
    [ENDPOINT] = FIELD("endpoint", STRING, "endpoint="),
    [STATE] = FIELD("state", STRING, "state="),
    [LAST_ERROR] = FIELD("last_error", STRING, "reason="),
    [LATE] = FIELD("late", BOOLEAN, "late="),
    [CLOCK] = FIELD("clock", STRING, "clock="),
    [RETRY_AT] = FIELD("retry_at", STRING, "retry-at="),
    [ENDED_AT] = FIELD("ended_at", STRING, "ended-at="),
    /* A statistic, which RESTORE does not take. */
    [FAILED_FIRINGS] = FIELD("failed_firings", INTEGER, ""),
    FIELD("expires", STRING, "expires="),
    FIELD("every", STRING, "every="),
    FIELD("tz", STRING, "tz="),
    FIELD("url", STRING, "url="),
    FIELD("type", STRING, "type="),
};

enum { FIELD_COUNT = sizeof field_specs / sizeof *field_specs };
_Static_assert((int)FIELD_COUNT <= (int)JOB_FIELDS_MAX, "every field needs a place");

void job_line_deinit(struct job_line *job)
{
    buffer_deinit(&job->texts);
    buffer_deinit(&job->decoded);
}

static size_t find_field(struct text name)
{
    size_t field = 0;
    while (field < FIELD_COUNT && !text_equal(field_specs[field].name, name))
        field++;
    return field;
}

static bool has(const struct job_line *job, size_t field)
{
    return job->present >> field & 1;
}

/* It has a terminator. */
static struct text value_of(const struct job_line *job, size_t field)
{
    if (!has(job, field))
        return TEXT("");
    return (struct text){job->texts.memory + job->fields[field].start, job->fields[field].size};
}

/* 0 if it is absent. */
static int64_t number_of(const struct job_line *job, size_t field)
{
    struct text digits = value_of(job, field);
    bool negative = char_take(&digits, '-');
    int64_t number;
    number_take(&digits, &number);
    return negative ? -number : number;
}

static void clear(struct job_line *job)
{
    job->present = 0;
    buffer_take(&job->texts, buffer_size(&job->texts));
}

/* Room for a value of up to `size` bytes. */
static char *open_value(struct job_line *job, size_t field, size_t size)
{
    struct text option = field_specs[field].option;
    char *room = reserve(&job->texts, option.size + size + 1);
    job->fields[field].start = job->texts.end + option.size;
    return text_put(room, option);
}

static void close_value(struct job_line *job, size_t field, char *end)
{
    *end = '\0';
    job->texts.end = (size_t)(end + 1 - job->texts.memory);
    job->fields[field].size = job->texts.end - 1 - job->fields[field].start;
    job->present |= UINT32_C(1) << field;
}

static void set_value(struct job_line *job, size_t field, struct text value)
{
    close_value(job, field, text_put(open_value(job, field, value.size), value));
}

static void set_number(struct job_line *job, size_t field, int64_t number)
{
    close_value(job, field, number_put(open_value(job, field, NUMBER_BYTES_MAX), number));
}

static bool set_plain_string(struct job_line *job, size_t field, struct text escaped)
{
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *to = open_value(job, field, escaped.size);
    const char *from = escaped.data, *end = escaped.data + escaped.size;
    for (const char *slash; (slash = memchr(from, '\\', (size_t)(end - from))); from = slash + 2) {
        const char *escape = memchr(escapes, slash[1], sizeof escapes - 1);
        if (!escape)
            return false;
        to = text_put(to, (struct text){from, (size_t)(slash - from)});
        *to++ = meanings[escape - escapes];
    }
    close_value(job, field, text_put(to, (struct text){from, (size_t)(end - from)}));
    return true;
}

static bool is_plain_integer(struct text value)
{
    for (size_t i = 0; i < value.size; i++)
        if (value.data[i] < '0' || value.data[i] > '9')
            return false;
    return value.size <= DIGITS_MAX && (value.size == 1 || *value.data != '0');
}

static bool set_plain(struct job_line *job, size_t field, jsmntype_t type, struct text value)
{
    enum kind kind = field_specs[field].kind;
    if (type != JSMN_PRIMITIVE)
        return type == JSMN_STRING && kind == STRING && set_plain_string(job, field, value);
    if (kind == INTEGER && is_plain_integer(value))
        set_value(job, field, value);
    else if (kind == BOOLEAN &&
             (text_equal(value, TEXT("true")) || text_equal(value, TEXT("false"))))
        set_value(job, field, *value.data == 't' ? TEXT("yes") : TEXT("no"));
    else
        return text_equal(value, TEXT("null"));
    return true;
}

bool job_line_read_plain(struct job_line *job, struct text line)
{
    clear(job);
    jsmntok_t tokens[1 + 2 * FIELD_COUNT];
    int count =
        text_is_printable(line) ? tokenize(line, tokens, sizeof tokens / sizeof *tokens) : 0;
    if (count < 1 || tokens->type != JSMN_OBJECT || count != 1 + 2 * tokens->size ||
        (size_t)tokens->end != line.size)
        return false;
    uint32_t seen = 0;
    for (int i = 1; i < count; i += 2) {
        const jsmntok_t *name = &tokens[i], *value = name + 1;
        size_t field = find_field(token_text(line, name));
        if (name->parent != 0 || value->parent != i || field == FIELD_COUNT || seen >> field & 1 ||
            !set_plain(job, field, value->type, token_text(line, value)))
            return false;
        seen |= UINT32_C(1) << field;
    }
    return true;
}

static bool refuse_name(const char *name, struct error *err)
{
    struct nearest nearest = {.typed = text_of(name)};
    for (size_t field = 0; field < FIELD_COUNT; field++)
        nearest_offer(&nearest, field_specs[field].name.data);
    if (nearest.word)
        return error_set(err, ERROR_UNKNOWN, "a job has no \"%s\". Did you mean \"%s\"?",
                         EXCERPT(nearest.typed), nearest.word);
    return error_set(err, ERROR_UNKNOWN,
                     "a job has no \"%s\". It needs queue, id and due, and usually has a payload",
                     EXCERPT(nearest.typed));
}

bool json_whole_number(const json_t *value, int64_t *number)
{
    double real = json_real_value(value);
    if (json_is_real(value)) {
        *number = real >= -EXACT_REAL_MAX && real <= EXACT_REAL_MAX ? (int64_t)real : 0;
        return (double)*number == real;
    }
    *number = json_integer_value(value);
    struct text text = json_text(value);
    struct amount amount;
    if (!json_is_string(value))
        return json_is_integer(value);
    if (!amount_take(&text, &amount) || text.size)
        return false;
    *number = amount.whole;
    return amount_us(amount, 1) == amount.whole && amount.whole < INT64_MAX;
}

/* A clock's seconds times 1000 have a fraction. It is rounded up, so that no job is early. */
static bool read_integer(size_t field, const json_t *value, int64_t *number)
{
    double real = json_real_value(value);
    if (field != DUE_MS || real <= 0 || real > EXACT_REAL_MAX)
        return json_whole_number(value, number);
    *number = (int64_t)real + ((double)(int64_t)real < real);
    return true;
}

static bool set_json(struct job_line *job, size_t field, const json_t *value, struct error *err)
{
    static const char *const kind_names[] = {"a string", "a whole number", "true or false"};
    const struct field_spec *spec = &field_specs[field];
    int64_t number;
    if (spec->kind == STRING && json_is_string(value)) {
        struct text text = json_text(value);
        if (field != PAYLOAD && strlen(text.data) != text.size)
            return error_set(err, ERROR_SYNTAX, "only a payload may hold \\u0000, not \"%s\"",
                             spec->name.data);
        set_value(job, field, text);
    } else if (spec->kind == BOOLEAN && json_is_boolean(value)) {
        set_value(job, field, json_is_true(value) ? TEXT("yes") : TEXT("no"));
    } else if (spec->kind != BOOLEAN && (field != PAYLOAD || json_is_integer(value)) &&
               read_integer(field, value, &number)) {
        set_number(job, field, number);
    } else if (!json_is_null(value)) {
        return error_set(err, ERROR_SYNTAX, "\"%s\" must be %s", spec->name.data,
                         kind_names[spec->kind]);
    }
    return true;
}

bool job_line_read(struct job_line *job, json_t *object, struct error *err)
{
    clear(job);
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        size_t field = find_field(text_of(name));
        if (field == FIELD_COUNT)
            return refuse_name(name, err);
        if (!set_json(job, field, value, err))
            return false;
    }
    return true;
}

/* An export has both. If someone has edited one of them, neither can be trusted to be the one. */
static bool read_due(const struct job_line *job, struct delayq_command *command, struct error *err)
{
    int64_t due_ms = number_of(job, DUE_MS);
    if (!has(job, DUE)) {
        struct unix_guess guess;
        struct amount number = {.whole = due_ms};
        if (!may_be_unix_time(amount_us(number, US_PER_MS)) && unix_time_guess(number, &guess) &&
            guess.unit_us != US_PER_MS)
            return error_set(err, ERROR_RANGE,
                             "\"due_ms\" is in milliseconds, and %s is not; write %lld",
                             value_of(job, DUE_MS).data, (long long)((guess.us + 999) / US_PER_MS));
        command->at_unix_ms = due_ms;
        command->when = due_ms ? NULL : "@0";
        return true;
    }
    struct when due;
    command->when = value_of(job, DUE).data;
    if (!has(job, DUE_MS))
        return true;
    if (!when_parse(value_of(job, DUE), &due, err))
        return false;
    int64_t rounded_down_ms = due.us / US_PER_MS - (due.us % US_PER_MS < 0);
    return (due.kind == WHEN_INSTANT && rounded_down_ms == due_ms) ||
           error_set(err, ERROR_SYNTAX, "\"due\" and \"due_ms\" differ: remove the wrong one");
}

static bool read_payload(struct job_line *job, struct delayq_command *command, struct error *err)
{
    struct text payload = value_of(job, PAYLOAD);
    if (has(job, PAYLOAD_BASE64)) {
        buffer_take(&job->decoded, buffer_size(&job->decoded));
        if (has(job, PAYLOAD))
            return error_set(err, ERROR_SYNTAX, "give \"payload\" or \"payload_base64\", not both");
        if (!base64_decode(&job->decoded, value_of(job, PAYLOAD_BASE64).data))
            return error_set(err, ERROR_SYNTAX, "\"payload_base64\" is not base64 with padding");
        payload = contents_of(&job->decoded);
    }
    command->payload = payload.data;
    command->payload_size = payload.size;
    return true;
}

/* Whether a job is waiting or ready follows from its time, and a lease is not carried over. */
static bool goes_without_saying(size_t field, struct text value)
{
    if (field == STATE)
        return text_equal(value, TEXT("waiting")) || text_equal(value, TEXT("ready")) ||
               text_equal(value, TEXT("leased"));
    return field == ATTEMPTS && text_equal(value, TEXT("0"));
}

bool job_line_is_new(const struct job_line *job)
{
    uint32_t past = (UINT32_C(1) << PAST_END) - (UINT32_C(1) << STATE);
    /* Beside a limit, "attempts" can only be those used. */
    return !(job->present & past) && (!has(job, MAX_ATTEMPTS) || !number_of(job, ATTEMPTS));
}

bool job_line_fires_at_its_time(const struct job_line *job)
{
    if (job_line_is_new(job))
        return !has(job, CRON);
    return !has(job, RETRY_AT) &&
           (!has(job, STATE) || goes_without_saying(STATE, value_of(job, STATE)));
}

const char *job_line_endpoint(const struct job_line *job)
{
    return has(job, ENDPOINT) ? value_of(job, ENDPOINT).data : NULL;
}

/* DUMP's "attempts" are those used, and PUT's the limit. No limit is 0. */
static void read_attempts_as_limit(struct job_line *job)
{
    int64_t limit = number_of(job, ATTEMPTS);
    if (!limit)
        return;
    job->present &= ~(UINT32_C(1) << ATTEMPTS);
    set_number(job, MAX_ATTEMPTS, limit);
}

bool job_line_command(struct job_line *job, struct delayq_command *command, struct error *err)
{
    const char *missing = !has(job, QUEUE)                      ? "queue"
                          : !has(job, ID)                       ? "id"
                          : !has(job, DUE) && !has(job, DUE_MS) ? "due"
                                                                : NULL;
    if (missing)
        return error_set(err, ERROR_SYNTAX, "the job has no \"%s\"", missing);
    if (job_line_is_new(job))
        read_attempts_as_limit(job);
    size_t count = 0;
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        size_t name_size = field_specs[field].option.size;
        if (name_size && has(job, field) && !goes_without_saying(field, value_of(job, field)))
            job->options[count++] = value_of(job, field).data - name_size;
    }
    job->options[count] = NULL;
    *command = (struct delayq_command){.verb = "RESTORE",
                                       .queue = value_of(job, QUEUE).data,
                                       .id = value_of(job, ID).data,
                                       .options = job->options};
    return read_due(job, command, err) && read_payload(job, command, err);
}
