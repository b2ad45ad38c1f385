#include "daemon/api/members.h"

#include "daemon/api/values.h"
#include "protocol/names.h"
#include "protocol/rules.h"

#include <glib.h>

struct builder {
    const struct api_context *context;
    struct request *request;
    uint64_t options_seen;
    uint32_t members_seen, members_set; /* one that is null is seen, and not set */
    bool means_all;
    struct text when;
    struct error *err;
};

/* What other schedulers, or our own replies, call our members. */
static const struct {
    const char *word, *member;
} synonyms[] = {
    {"delay", "when"},       {"due", "when"},        {"at", "when"},
    {"time", "when"},        {"run_at", "when"},     {"body", "payload"},
    {"data", "payload"},     {"message", "payload"}, {"max_attempts", "attempts"},
    {"retries", "attempts"}, {"destination", "url"}, {"timezone", "tz"},
    {"cursor", "after"},     {"next", "after"},      {"content-type", "type"},
};

static bool refuse_name(const struct operation *operation, struct text name, struct error *err)
{
    const char *known[MEMBER_COUNT + OPTION_COUNT + 1], **end = known;
    for (uint32_t members = operation->members; members; members &= members - 1)
        *end++ = member_names[__builtin_ctz(members)].data;
    for (uint64_t options = operation->options; options; options &= options - 1)
        *end++ = option_specs[__builtin_ctzll(options)].name.data;
    *end = NULL;
    const char *meant = nearest_word(name, known);
    for (size_t at = 0; at < G_N_ELEMENTS(synonyms); at++)
        if (text_equal_nocase(name, text_of(synonyms[at].word)) &&
            g_strv_contains(known, synonyms[at].member))
            meant = synonyms[at].member;
    error_set(err, ERROR_UNKNOWN, "there is no %s '%s' here; ",
              operation_has_body(operation) ? "member" : "parameter", EXCERPT(name));
    if (operation->verb != VERB_QUEUE && operation->takes_batch &&
        option_named(name, command_specs[VERB_QUEUE].options) < OPTION_COUNT)
        error_add(err, "it is a setting of the queue; ");
    else if (meant)
        error_add(err, "did you mean %s? ", meant);
    error_add(err, "%s", *known ? "there are " : "there are none");
    for (const char **word = known; *word; word++)
        error_add(err, "%s%s", word == known ? "" : ", ", *word);
    return false;
}

static bool set_option(struct builder *builder, enum option_name option, struct api_value value)
{
    struct request *request = builder->request;
    const struct command_spec *spec = &command_specs[request->verb];
    bool is_empty = value.type == VALUE_NULL || (value.type == VALUE_STRING && !value.text.size);
    if (is_empty && spec->clears & OPTION_BIT(option)) {
        request->given |= OPTION_BIT(option);
        request->cleared |= OPTION_BIT(option);
        return true;
    }
    /* Where it is a filter, a variable that was not set must not come to mean every job. */
    if (value.type == VALUE_NULL && spec->result != RESULT_COUNT)
        return true;
    request->given |= OPTION_BIT(option);
    return value_read_option(option, value, &request->options[option], builder->err);
}

static bool set_headers(struct builder *builder, struct api_value value)
{
    struct text headers = TEXT("");
    if (value.type != VALUE_NULL && !value_read_headers(value, &headers, builder->err))
        return false;
    if (!headers.size)
        return set_option(builder, OPTION_HEADER, (struct api_value){.type = VALUE_NULL});
    builder->request->given |= OPTION_BIT(OPTION_HEADER);
    builder->request->options[OPTION_HEADER].text = headers;
    return true;
}

static bool set_member(struct builder *builder, enum member member, struct api_value value)
{
    struct request *request = builder->request;
    struct error *err = builder->err;
    if (value.type == VALUE_NULL && member != MEMBER_PAYLOAD && member != MEMBER_HEADERS)
        return true;
    uint32_t bit = 1U << member;
    uint32_t rivals = builder->members_set & (bit & TIME_MEMBERS      ? TIME_MEMBERS
                                              : bit & PAYLOAD_MEMBERS ? PAYLOAD_MEMBERS
                                                                      : 0);
    if (rivals)
        return error_set(err, ERROR_SYNTAX, "%s and %s do not go together; give one of them",
                         member_names[member].data, member_names[__builtin_ctz(rivals)].data);
    builder->members_set |= bit;
    switch (member) {
    case MEMBER_WHEN:
        builder->when = value.text;
        if (command_specs[request->verb].shape == SHAPE_TAG_WHEN &&
            text_equal_nocase(value.text, TEXT("dead"))) {
            request->when.kind = WHEN_DEAD;
            return true;
        }
        return value_read_when(value, &request->when, err);
    case MEMBER_DELAY_MS:
    case MEMBER_DUE_MS:
        return value_read_milliseconds(value, member == MEMBER_DUE_MS, &request->when, err);
    case MEMBER_PAYLOAD:
        request->payload = value.text;
        return true;
    case MEMBER_PAYLOAD_BASE64:
        return value_read_base64(value, &request->payload, err);
    case MEMBER_HEADERS:
        return set_headers(builder, value);
    case MEMBER_RECEIPTS:
        return value_read_receipts(value, &request->words, err);
    case MEMBER_ALL:
        return value_read_flag(value, &builder->means_all, err);
    case MEMBER_TOPIC:
    case MEMBER_COUNT:
        break;
    }
    request->words = value.text;
    return true;
}

/* Have the message start with the member's name. Always false. */
static bool refuse_value(struct text name, struct error *err)
{
    struct error cause = *err;
    return !text_starts_with(text_of(cause.message), name) &&
           error_set(err, cause.code, "%.*s: %s", TEXT_ARGS(name), cause.message);
}

static bool add(struct builder *builder, struct text name, struct api_value value)
{
    const struct operation *operation = builder->context->operation;
    uint32_t members = operation->members;
    while (members && !text_equal_nocase(name, member_names[__builtin_ctz(members)]))
        members &= members - 1;
    uint32_t member_bit = members & -members;
    enum option_name option = members ? OPTION_COUNT : option_named(name, operation->options);
    if (!members && option == OPTION_COUNT)
        return refuse_name(operation, name, builder->err);
    uint64_t option_bit = members ? 0 : OPTION_BIT(option);
    name = members ? member_names[__builtin_ctz(members)] : option_specs[option].name;
    if (builder->members_seen & member_bit || builder->options_seen & option_bit)
        return error_set(builder->err, ERROR_SYNTAX, "%s is given twice; give it once", name.data);
    builder->members_seen |= member_bit;
    builder->options_seen |= option_bit;
    return (value_decode(&value, builder->err) &&
            (members ? set_member(builder, (enum member)__builtin_ctz(members), value)
                     : set_option(builder, option, value))) ||
           refuse_value(name, builder->err);
}

static struct builder begin(const struct api_context *context, struct request *request,
                            struct error *err)
{
    request_init(request, context->operation->verb);
    request->queue = context->path.queue;
    request->queue_is_prefix = context->path.queue_is_prefix;
    return (struct builder){context, request, .err = err};
}

static void set_unless_given(struct request *request, enum option_name option, union value value)
{
    if (!request_has(request, option))
        request->options[option] = value;
    request->given |= OPTION_BIT(option);
}

/* A new job has its id as an option, and any other command has it in its own place. */
static bool add_id(const struct api_context *context, struct request *request, struct error *err)
{
    struct text id = context->path.id;
    if (command_specs[request->verb].shape != SHAPE_JOB) {
        request->id = id;
    } else if (id.size) {
        set_unless_given(request, OPTION_IF_EXISTS, (union value){.number = IF_EXISTS_REPLACE});
        set_unless_given(request, OPTION_ID, (union value){.text = id});
        if (!text_equal(request_text(request, OPTION_ID), id))
            return error_set(err, ERROR_SYNTAX, "id is not the one in the path; leave it out");
    } else if (context->default_id.size && !request_has(request, OPTION_ID)) {
        set_unless_given(request, OPTION_ID, (union value){.text = context->default_id});
        return job_id_check(context->default_id, err) || refuse_value(TEXT("Idempotency-Key"), err);
    }
    return true;
}

static bool finish(const struct builder *builder)
{
    const struct operation *operation = builder->context->operation;
    struct request *request = builder->request;
    struct error *err = builder->err;
    if (operation->needs_time && request->when.kind == WHEN_ABSENT)
        return error_set(err, ERROR_SYNTAX,
                         "when is missing; give a time as in \"when\":\"30m\" or \"when\":\"now\", "
                         "or a number as delay_ms or due_ms");
    /* A zone that the time names must agree with tz, which may have come after it. */
    if (when_needs_zone(request->when) && !request_set_when(request, builder->when, err))
        return false;
    if (operation->members & ~builder->members_set & MEMBER_BIT(RECEIPTS))
        return error_set(
            err, ERROR_SYNTAX,
            "receipts is missing; give an array of the receipts that came with the jobs");
    if (operation->members & MEMBER_BIT(ALL) && !builder->means_all &&
        !(request->given & ~OPTION_BIT(OPTION_DRY_RUN)))
        return error_set(
            err, ERROR_SYNTAX,
            "this would take every job of the queue; give a filter such as state=dead, "
            "or all=yes if you mean that");
    if (builder->members_set & PAYLOAD_MEMBERS)
        set_unless_given(request, OPTION_BYTES,
                         (union value){.number = (int64_t)request->payload.size});
    if (!add_id(builder->context, request, err) ||
        !request_check(request, builder->context->payload_bytes_max, err))
        return false;
    if (request_has(request, OPTION_ID))
        request->id = request->options[OPTION_ID].text;
    return true;
}

bool request_from_json(const struct api_context *context, struct json_reader *reader,
                       struct request *request, struct error *err)
{
    struct builder builder = begin(context, request, err);
    struct json_span name, value;
    if (!json_enter(reader, '{'))
        return json_next(reader, &value)
                   ? error_set(err, ERROR_SYNTAX, "this must be a JSON object, and is '%s'",
                               EXCERPT(((struct text){value.data, value.size})))
                   : finish(&builder);
    bool is_valid = true;
    while (json_next(reader, &name) && json_next(reader, &value)) {
        struct api_value key = value_of_json(name);
        is_valid =
            is_valid && value_decode(&key, err) && add(&builder, key.text, value_of_json(value));
    }
    return is_valid && finish(&builder);
}

bool request_from_query(const struct api_context *context, struct text query,
                        struct request *request, struct error *err)
{
    struct builder builder = begin(context, request, err);
    while (query.size) {
        struct text value = part_take(&query, '&');
        if (!value.size)
            continue;
        struct text name = part_take(&value, '=');
        if (!percent_decode(&name, err) ||
            !add(&builder, name,
                 (struct api_value){VALUE_PARAMETER, .text = value.data ? value : TEXT("")}))
            return false;
    }
    return finish(&builder);
}
