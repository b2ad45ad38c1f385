#include "daemon/api/operations.h"

#include <glib.h>

const struct text member_names[MEMBER_COUNT] = {
#define NAME(literal)                                                                              \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }
    [MEMBER_WHEN] = NAME("when"),
    [MEMBER_DELAY_MS] = NAME("delay_ms"),
    [MEMBER_DUE_MS] = NAME("due_ms"),
    [MEMBER_PAYLOAD] = NAME("payload"),
    [MEMBER_PAYLOAD_BASE64] = NAME("payload_base64"),
    [MEMBER_HEADERS] = NAME("headers"),
    [MEMBER_RECEIPTS] = NAME("receipts"),
    [MEMBER_ALL] = NAME("all"),
    [MEMBER_TOPIC] = NAME("topic"),
};

/* clang-format off */
static const struct operation rows[] = {
    {VERB_PUT, METHOD_POST, RESOURCE_QUEUE, "jobs", .name = "createJobs",
     .summary = "Store a job, or a batch of them, to be delivered at a time."},
    {VERB_PUT, METHOD_PUT, RESOURCE_JOB, "", .name = "putJob",
     .summary = "Store a job under this id, by default in place of any that has it."},
    {VERB_GET, METHOD_GET, RESOURCE_JOB, "", .name = "getJob", .schema = "Job"},
    {VERB_UPDATE, METHOD_PATCH, RESOURCE_JOB, "", .name = "updateJob", .members = TIME_MEMBERS,
     .summary = "Change a job's payload, options or time, in one step."},
    {VERB_CANCEL, METHOD_DELETE, RESOURCE_JOB, "", .name = "cancelJob"},
    {VERB_LIST, METHOD_GET, RESOURCE_QUEUE, "jobs", .name = "listJobs", .schema = "JobPage"},
    {VERB_PURGE, METHOD_DELETE, RESOURCE_QUEUE, "jobs", .name = "purgeJobs",
     .members = MEMBER_BIT(ALL)},
    {VERB_QUEUE, METHOD_GET, RESOURCE_QUEUE, "", .name = "getSettings", .schema = "Settings",
     .summary = "Show a queue's settings."},
    {VERB_QUEUE, METHOD_PATCH, RESOURCE_QUEUE, "", .name = "updateSettings", .schema = "Settings",
     .summary = "Change a queue's settings."},
    {VERB_TAKE, METHOD_POST, RESOURCE_QUEUE, "take", .name = "take", .schema = "Deliveries"},
    {VERB_NACK, METHOD_POST, RESOURCE_DAEMON, "nack", .name = "nack", .members = TIME_MEMBERS,
     .summary = "Fail deliveries, to be tried again after their backoff or at a time; or, with when as dead, never."},
    {VERB_DUMP, METHOD_GET, RESOURCE_QUEUE, "dump", .name = "dump", .schema = "Dump"},
    {VERB_ENDPOINTS, METHOD_GET, RESOURCE_QUEUE, "endpoints", .name = "endpoints", .schema = "EndpointPage"},
    {VERB_CLUSTER, METHOD_GET, RESOURCE_DAEMON, "cluster", .name = "cluster", .schema = "Cluster"},
};
/* clang-format on */

static struct operation complete(struct operation operation)
{
    const struct command_spec *spec = &command_specs[operation.verb];
    bool only_shows = spec->access == ACCESS_WRITES_WITH_OPTIONS && operation.method == METHOD_GET;
    operation.options =
        only_shows ? 0
                   : spec->options & ~(OPTION_BIT(OPTION_BYTES) | OPTION_BIT(OPTION_PAYLOAD) |
                                       OPTION_BIT(OPTION_HEADER));
    operation.needs_time =
        spec->shape == SHAPE_JOB || spec->shape == SHAPE_QUEUE_ID_WHEN || spec->shape == SHAPE_WHEN;
    operation.takes_batch = spec->shape == SHAPE_JOB && operation.resource == RESOURCE_QUEUE;
    operation.members |= (operation.needs_time ? TIME_MEMBERS : 0) |
                         (spec->options & OPTION_BIT(OPTION_BYTES) ? PAYLOAD_MEMBERS : 0) |
                         (spec->options & OPTION_BIT(OPTION_HEADER) ? MEMBER_BIT(HEADERS) : 0) |
                         (spec->route == ROUTE_TAGS ? MEMBER_BIT(RECEIPTS) : 0) |
                         (spec->shape == SHAPE_TOPIC ? MEMBER_BIT(TOPIC) : 0);
    return operation;
}

static struct operation by_default(enum verb verb, enum resource resource, const char *name_end)
{
    const struct command_spec *spec = &command_specs[verb];
    bool only_shows = spec->access == ACCESS_READS && spec->route != ROUTE_TAGS;
    struct operation operation = {verb, only_shows ? METHOD_GET : METHOD_POST,
                                  .resource = resource};
    for (size_t at = 0; at < spec->name.size; at++)
        operation.word[at] = ascii_lower(spec->name.data[at]);
    g_snprintf(operation.name, sizeof operation.name, "%s%s", operation.word, name_end);
    return complete(operation);
}

/* Returns the place after them. */
static struct operation *add_command(struct operation *to, enum verb verb)
{
    const struct operation *first = to;
    for (const struct operation *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (row->verb == verb)
            *to++ = complete(*row);
    if (to != first || command_specs[verb].needs_connection)
        return to;
    switch (command_specs[verb].shape) {
    case SHAPE_MAYBE_QUEUE:
        *to++ = by_default(verb, RESOURCE_DAEMON, "");
        *to = by_default(verb, RESOURCE_QUEUE, "OfQueue");
        break;
    case SHAPE_QUEUE:
    case SHAPE_PATTERN:
    case SHAPE_QUEUE_MAYBE_ID:
    case SHAPE_JOB:
        *to = by_default(verb, RESOURCE_QUEUE, "");
        break;
    case SHAPE_QUEUE_ID:
    case SHAPE_QUEUE_ID_WHEN:
        *to = by_default(verb, RESOURCE_JOB, "");
        break;
    default:
        *to = by_default(verb, RESOURCE_DAEMON, "");
    }
    return to + 1;
}

const struct operation *operations(void)
{
    static struct operation all[G_N_ELEMENTS(rows) + 2 * (size_t)VERB_COUNT + 1];
    if (!*all->name) {
        struct operation *end = all;
        for (enum verb verb = 0; verb < VERB_COUNT; verb++)
            end = add_command(end, verb);
    }
    return all;
}

void operation_add_path(struct buffer *out, const struct operation *operation)
{
    static const char *const starts[] = {[RESOURCE_DAEMON] = "",
                                         [RESOURCE_QUEUE] = "queues/{queue}",
                                         [RESOURCE_JOB] = "queues/{queue}/jobs/{id}"};
    const char *start = starts[operation->resource];
    buffer_printf(out, API_PREFIX "%s%s%s", start, *start && *operation->word ? "/" : "",
                  operation->word);
}

bool option_is_flag(enum option_name option)
{
    const struct option_spec *spec = &option_specs[option];
    return spec->kind == KIND_KEYWORD && strcmp(spec->keywords[0], "no") == 0;
}
