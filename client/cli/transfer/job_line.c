#include "client/cli/transfer/job_line.h"

#include "client/cli/output/base64.h"
#include "client/cli/output/output.h"
#include "client/lib/json_tokens.h"
#include "protocol/commands.h"
#include "protocol/fields.h"
#include "protocol/names.h"
#include "protocol/time_advice.h"
#include "protocol/times.h"
#include "protocol/words.h"

enum { DIGITS_MAX = 18 };

/* Up to here, a double holds every whole number. */
#define EXACT_REAL_MAX 9007199254740992.0

#define STORED_NAME(option, type, member, tag, name) STORED_##member,
#define STORED_ROW(option, type, member, tag, name) {name, OPTION_##option, STORED_KIND},

enum {
    ID,
    QUEUE,
    DUE,
    DUE_MS,
    PAYLOAD,
    PAYLOAD_BASE64,
    ATTEMPTS,
    /* From here to PAST_END, what only a job with a past has. */
    STATE,
    LAST_ERROR,
    LATE,
    CLOCK,
    RETRY_AT,
    ENDED_AT,
    START,
    FIRED,
    FAILED_FIRINGS,
    HEADERS_HELD,
    PAST_END,
    /* The job's stored options, from the protocol's table. */
    BEFORE_STORED = PAST_END - 1,
    JOB_FIELDS(STORED_NAME) FIELD_COUNT
};
enum kind { STRING, INTEGER, BOOLEAN, OBJECT, STORED_KIND };

static const struct field_spec {
    const char *name;        /* NULL if no JSON shows it */
    enum option_name option; /* of RESTORE */
    enum kind kind;
} field_specs[FIELD_COUNT] = {[ID] = {"id", OPTION_NONE, STRING},
                              [QUEUE] = {"queue", OPTION_NONE, STRING},
                              [DUE] = {"due", OPTION_NONE, STRING},
                              [DUE_MS] = {"due_ms", OPTION_NONE, INTEGER},
                              [PAYLOAD] = {"payload", OPTION_NONE, STRING},
                              [PAYLOAD_BASE64] = {"payload_base64", OPTION_NONE, STRING},
                              [ATTEMPTS] = {"attempts", OPTION_TRIED, INTEGER},
                              [STATE] = {"state", OPTION_STATE, STRING},
                              [LAST_ERROR] = {"last_error", OPTION_REASON, STRING},
                              [LATE] = {"late", OPTION_LATE, BOOLEAN},
                              [CLOCK] = {"clock", OPTION_CLOCK, STRING},
                              [RETRY_AT] = {"retry_at", OPTION_RETRY_AT, STRING},
                              [ENDED_AT] = {"ended_at", OPTION_ENDED_AT, STRING},
                              [START] = {"start", OPTION_START, STRING},
                              [FIRED] = {"fired", OPTION_FIRED, INTEGER},
                              [FAILED_FIRINGS] = {"failed_firings", OPTION_FAILED_FIRINGS, INTEGER},
                              [HEADERS_HELD] = {"headers_held", OPTION_HEADERS_HELD, BOOLEAN},
                              JOB_FIELDS(STORED_ROW)};

_Static_assert((int)FIELD_COUNT <= (int)JOB_MEMBERS_MAX, "every field needs a place");

static enum kind kind_of(size_t field)
{
    const struct field_spec *spec = &field_specs[field];
    if (spec->kind != STORED_KIND)
        return spec->kind;
    return spec->option == OPTION_HEADER                    ? OBJECT
           : option_specs[spec->option].kind == KIND_NUMBER ? INTEGER
                                                            : STRING;
}

/* Of "name=", which is kept just before the value; 0 if it is no option. */
static size_t lead_size(size_t field)
{
    enum option_name option = field_specs[field].option;
    return option == OPTION_NONE ? 0 : option_specs[option].name.size + 1;
}

void job_line_deinit(struct job_line *job)
{
    buffer_deinit(&job->texts);
    buffer_deinit(&job->decoded);
}

static size_t find_field(struct text name)
{
    size_t field = 0;
    for (; name.size && field < FIELD_COUNT; field++) {
        const char *known = field_specs[field].name;
        if (known && *known == *name.data && text_equal(text_of(known), name))
            return field;
    }
    return FIELD_COUNT;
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
    size_t lead = lead_size(field);
    char *room = reserve(&job->texts, lead + size + 1);
    job->fields[field].start = job->texts.end + lead;
    if (lead)
        *text_put(room, option_specs[field_specs[field].option].name) = '=';
    return room + lead;
}

static void close_value(struct job_line *job, size_t field, char *end)
{
    *end = '\0';
    job->texts.end = (size_t)(end + 1 - job->texts.memory);
    job->fields[field].size = job->texts.end - 1 - job->fields[field].start;
    job->present |= UINT64_C(1) << field;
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
    char *end = token_unescape(open_value(job, field, escaped.size), escaped);
    if (end)
        close_value(job, field, end);
    return end;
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
    enum kind kind = kind_of(field);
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
    uint64_t seen = 0;
    for (int i = 1; i < count; i += 2) {
        const jsmntok_t *name = &tokens[i], *value = name + 1;
        size_t field = find_field(token_text(line, name));
        if (name->parent != 0 || value->parent != i || field == FIELD_COUNT || seen >> field & 1 ||
            !set_plain(job, field, value->type, token_text(line, value)))
            return false;
        seen |= UINT64_C(1) << field;
    }
    return true;
}

static bool refuse_name(const char *name, struct error *err)
{
    struct nearest nearest = {.typed = text_of(name)};
    for (size_t field = 0; field < FIELD_COUNT; field++)
        if (field_specs[field].name)
            nearest_offer(&nearest, field_specs[field].name);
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

/* Each is an option of its own. They lie one after another, with their terminators. */
static bool set_headers(struct job_line *job, json_t *headers, struct error *err)
{
    if (json_object_size(headers) > HEADERS_MAX)
        return error_set(err, ERROR_TOO_BIG, "a job has at most %d headers", HEADERS_MAX);
    size_t first = job->texts.end + lead_size(STORED_headers);
    const char *name;
    json_t *value;
    json_object_foreach (headers, name, value) {
        struct text text = json_text(value);
        if (!json_is_string(value) || strlen(text.data) != text.size || strchr(name, ':'))
            return error_set(
                err, ERROR_SYNTAX,
                "the header \"%s\" needs a name with no colon, and a string with no NUL",
                EXCERPT(text_of(name)));
        char *to = open_value(job, STORED_headers, strlen(name) + 1 + text.size);
        close_value(job, STORED_headers,
                    text_put(text_put(text_put(to, text_of(name)), TEXT(":")), text));
    }
    job->fields[STORED_headers].start = first;
    job->fields[STORED_headers].size = job->texts.end - 1 - first;
    return true;
}

static bool set_json(struct job_line *job, size_t field, json_t *value, struct error *err)
{
    static const char *const kind_names[] = {"a string", "a whole number", "true or false",
                                             "an object of strings"};
    const struct field_spec *spec = &field_specs[field];
    enum kind kind = kind_of(field);
    int64_t number;
    if (kind == STRING && json_is_string(value)) {
        struct text text = json_text(value);
        if (field != PAYLOAD && strlen(text.data) != text.size)
            return error_set(err, ERROR_SYNTAX, "only a payload may hold \\u0000, not \"%s\"",
                             spec->name);
        set_value(job, field, text);
    } else if (kind == BOOLEAN && json_is_boolean(value)) {
        set_value(job, field, json_is_true(value) ? TEXT("yes") : TEXT("no"));
    } else if (kind == OBJECT && json_is_object(value)) {
        return set_headers(job, value, err);
    } else if (kind <= INTEGER && (field != PAYLOAD || json_is_integer(value)) &&
               read_integer(field, value, &number)) {
        set_number(job, field, number);
    } else if (!json_is_null(value)) {
        return error_set(err, ERROR_SYNTAX, "\"%s\" must be %s", spec->name, kind_names[kind]);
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
        if (strcmp(name, "next_firings") == 0) /* GET works these out */
            continue;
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

/* Whether a job is waiting or ready follows from its time. */
static bool goes_without_saying(size_t field, struct text value)
{
    if (field == STATE)
        return text_equal(value, TEXT("waiting")) || text_equal(value, TEXT("ready"));
    return field == ATTEMPTS && text_equal(value, TEXT("0"));
}

bool job_line_is_new(const struct job_line *job)
{
    uint64_t past = (UINT64_C(1) << PAST_END) - (UINT64_C(1) << STATE);
    /* Beside a limit, "attempts" can only be those used. */
    return !(job->present & past) && (!has(job, STORED_attempts) || !number_of(job, ATTEMPTS));
}

bool job_line_fires_at_its_time(const struct job_line *job)
{
    if (job_line_is_new(job))
        return !has(job, STORED_cron);
    struct text state = value_of(job, STATE);
    return !has(job, RETRY_AT) && (!has(job, STATE) || goes_without_saying(STATE, state) ||
                                   text_equal(state, TEXT("leased")));
}

bool job_line_needs_put(const struct job_line *job)
{
    return job_line_is_new(job) &&
           (has(job, STORED_cron) || has(job, STORED_jitter_us) || has(job, STORED_missed));
}

const char *job_line_endpoint(const struct job_line *job)
{
    return has(job, STORED_destination) ? value_of(job, STORED_destination).data : NULL;
}

/* DUMP's "attempts" are those used, and PUT's the limit. No limit is 0. */
static void read_attempts_as_limit(struct job_line *job)
{
    int64_t limit = number_of(job, ATTEMPTS);
    if (!limit)
        return;
    job->present &= ~(UINT64_C(1) << ATTEMPTS);
    set_number(job, STORED_attempts, limit);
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
    for (uint64_t rest = job->present; rest; rest &= rest - 1) {
        size_t field = (size_t)__builtin_ctzll(rest);
        struct text value = value_of(job, field);
        if (!lead_size(field) || goes_without_saying(field, value))
            continue;
        for (const char *option = value.data - lead_size(field); option < value.data + value.size;
             option += strlen(option) + 1)
            job->options[count++] = option;
    }
    job->options[count] = NULL;
    *command = (struct delayq_command){.verb = "RESTORE",
                                       .queue = value_of(job, QUEUE).data,
                                       .id = value_of(job, ID).data,
                                       .options = job->options};
    return read_due(job, command, err) && read_payload(job, command, err);
}
