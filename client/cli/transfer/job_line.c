#include "client/cli/transfer/job_line.h"

#include "client/cli/output/base64.h"
#include "client/cli/output/output.h"
#include "client/cli/transfer/slices.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DIGITS_MAX = 18 };

enum field { ID, QUEUE, STATE, DUE, DUE_MS, ATTEMPTS, LAST_ERROR, PAYLOAD, PAYLOAD_BASE64, LATE };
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
    [STATE] = FIELD("state", STRING, "state="),
    [DUE] = FIELD("due", STRING, ""),
    [DUE_MS] = FIELD("due_ms", INTEGER, ""),
    [ATTEMPTS] = FIELD("attempts", INTEGER, "tried="),
    [LAST_ERROR] = FIELD("last_error", STRING, "reason="),
    [PAYLOAD] = FIELD("payload", STRING, ""),
    [PAYLOAD_BASE64] = FIELD("payload_base64", STRING, ""),
    [LATE] = FIELD("late", BOOLEAN, "late="),
    FIELD("clock", STRING, "clock="),
    FIELD("retry_at", STRING, "retry-at="),
    FIELD("ended_at", STRING, "ended-at="),
    FIELD("max_attempts", INTEGER, "attempts="),
    FIELD("expires", STRING, "expires="),
    FIELD("every", STRING, "every="),
    FIELD("cron", STRING, "cron="),
    FIELD("tz", STRING, "tz="),
    FIELD("url", STRING, "url="),
    FIELD("endpoint", STRING, "endpoint="),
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

static void clear(struct job_line *job)
{
    job->present = 0;
    buffer_take(&job->texts, buffer_size(&job->texts));
}

/* Room for a value of up to `size` bytes. */
static char *open_value(struct job_line *job, size_t field, size_t size)
{
    struct text option = field_specs[field].option;
    char *room = buffer_reserve(&job->texts, option.size + size + 1);
    if (!room)
        out_of_memory();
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

static bool set_plain_string(struct job_line *job, size_t field, struct text quoted)
{
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *to = open_value(job, field, quoted.size);
    const char *from = quoted.data + 1, *end = quoted.data + quoted.size - 1;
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

static bool set_plain(struct job_line *job, size_t field, struct text value)
{
    enum kind kind = field_specs[field].kind;
    if (kind == STRING && *value.data == '"')
        return set_plain_string(job, field, value);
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
    if (!text_is_printable(line) || !slice_mark(&line, '{'))
        return false;
    uint32_t seen = 0;
    do {
        struct text name, value;
        if (!slice_member(&line, &name, &value))
            return false;
        size_t field = find_field(name);
        if (field == FIELD_COUNT || seen >> field & 1 || !set_plain(job, field, value))
            return false;
        seen |= UINT32_C(1) << field;
    } while (slice_mark(&line, ','));
    return slice_mark(&line, '}') && line.size == 0;
}

static bool refuse_name(const char *name, struct refusal *refusal)
{
    struct nearest nearest = {.typed = text_of(name)};
    for (size_t field = 0; field < FIELD_COUNT; field++)
        nearest_offer(&nearest, field_specs[field].name.data);
    if (nearest.word)
        return refuse(refusal, ERROR_UNKNOWN, "a job has no \"%s\". Did you mean \"%s\"?",
                      EXCERPT(nearest.typed), nearest.word);
    return refuse(refusal, ERROR_UNKNOWN,
                  "a job has no \"%s\". It needs queue, id and due, and usually has a payload",
                  EXCERPT(nearest.typed));
}

static bool set_json(struct job_line *job, size_t field, const json_t *value,
                     struct refusal *refusal)
{
    static const char *const kind_names[] = {"a string", "a whole number", "true or false"};
    const struct field_spec *spec = &field_specs[field];
    char number[24];
    if (spec->kind == STRING && json_is_string(value)) {
        struct text text = json_text(value);
        if (field != PAYLOAD && strlen(text.data) != text.size)
            return refuse(refusal, ERROR_SYNTAX, "only a payload may hold \\u0000, not \"%s\"",
                          spec->name.data);
        set_value(job, field, text);
    } else if (spec->kind == INTEGER && json_is_integer(value)) {
        snprintf(number, sizeof number, "%" PRId64, (int64_t)json_integer_value(value));
        set_value(job, field, text_of(number));
    } else if (spec->kind == BOOLEAN && json_is_boolean(value)) {
        set_value(job, field, json_is_true(value) ? TEXT("yes") : TEXT("no"));
    } else if (!json_is_null(value)) {
        return refuse(refusal, ERROR_SYNTAX, "\"%s\" must be %s", spec->name.data,
                      kind_names[spec->kind]);
    }
    return true;
}

bool job_line_read(struct job_line *job, json_t *object, struct refusal *refusal)
{
    clear(job);
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        size_t field = find_field(text_of(name));
        if (field == FIELD_COUNT)
            return refuse_name(name, refusal);
        if (!set_json(job, field, value, refusal))
            return false;
    }
    return true;
}

/* Databases write a space where RFC 3339 has its T. */
static void join_date_and_time(struct job_line *job, size_t field)
{
    enum { DATE_BYTES = sizeof "2027-03-01" - 1 };
    struct text value = value_of(job, field);
    if (value.size > DATE_BYTES && value.data[4] == '-' && value.data[DATE_BYTES] == ' ')
        job->texts.memory[job->fields[field].start + DATE_BYTES] = 'T';
}

/* An export has both. If someone has edited one of them, neither can be trusted to be the one. */
static bool read_due(const struct job_line *job, struct delayq_command *command,
                     struct refusal *refusal)
{
    int64_t due_ms = strtoll(value_of(job, DUE_MS).data, NULL, 10);
    if (!has(job, DUE)) {
        command->at_unix_ms = due_ms;
        command->when = due_ms ? NULL : "@0";
        return true;
    }
    struct when due;
    command->when = value_of(job, DUE).data;
    if (!has(job, DUE_MS))
        return true;
    if (!when_parse(value_of(job, DUE), &due, refusal))
        return false;
    int64_t rounded_down_ms = due.us / US_PER_MS - (due.us % US_PER_MS < 0);
    return (due.kind == WHEN_INSTANT && rounded_down_ms == due_ms) ||
           refuse(refusal, ERROR_SYNTAX, "\"due\" and \"due_ms\" differ: remove the wrong one");
}

static bool read_payload(struct job_line *job, struct delayq_command *command,
                         struct refusal *refusal)
{
    struct text payload = value_of(job, PAYLOAD);
    if (has(job, PAYLOAD_BASE64)) {
        buffer_take(&job->decoded, buffer_size(&job->decoded));
        if (has(job, PAYLOAD))
            return refuse(refusal, ERROR_SYNTAX,
                          "give \"payload\" or \"payload_base64\", not both");
        if (!base64_decode(&job->decoded, value_of(job, PAYLOAD_BASE64)))
            return refuse(refusal, ERROR_SYNTAX, "\"payload_base64\" is not base64 with padding");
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

bool job_line_command(struct job_line *job, struct delayq_command *command, struct refusal *refusal)
{
    const char *missing = !has(job, QUEUE)                      ? "queue"
                          : !has(job, ID)                       ? "id"
                          : !has(job, DUE) && !has(job, DUE_MS) ? "due"
                                                                : NULL;
    if (missing)
        return refuse(refusal, ERROR_SYNTAX, "the job has no \"%s\"", missing);
    join_date_and_time(job, DUE);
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
    return read_due(job, command, refusal) && read_payload(job, command, refusal);
}
