/* openapi_base.json has what no table says: the shapes of replies, and the API's own members. */

#include "daemon/api/openapi.h"

#include "daemon/api/json_check.h"
#include "daemon/api/operations.h"
#include "daemon/api/schemas.h"

#include <glib.h>

static const char base[] =
#include "openapi_base.inc"
    ;

static const char *const result_schemas[RESULT_HELP + 1] = {
    [RESULT_NOTHING] = "Empty",    [RESULT_JOB_TIME] = "Scheduled", [RESULT_LATE] = "Cancelled",
    [RESULT_COUNT] = "Count",      [RESULT_TAGS] = "Empty",         [RESULT_STATS] = "Stats",
    [RESULT_QUEUES] = "QueuePage", [RESULT_TIMELINE] = "Timeline",  [RESULT_HELP] = "Help",
    [RESULT_EVENTS] = "EventPage", [RESULT_TRENDS] = "Trends",
};

static json_t *reference(const char *section, const char *name)
{
    return json_pack("{ss+++}", "$ref", "#/components/", section, "/", name);
}

/* The schemas of an operation's members, by name. */
static json_t *describe_members(const struct operation *operation, const json_t *own_members)
{
    uint64_t clears = command_specs[operation->verb].clears;
    json_t *members = json_object();
    for (enum member member = 0; member < MEMBER_COUNT; member++) {
        const char *name = member_names[member].data;
        if (operation->members >> member & 1)
            json_object_set_new(members, name, json_deep_copy(json_object_get(own_members, name)));
    }
    if (operation->members & MEMBER_BIT(HEADERS) && clears & OPTION_BIT(OPTION_HEADER))
        schema_allow_null(json_object_get(members, member_names[MEMBER_HEADERS].data));
    for (enum option_name option = 0; option < OPTION_COUNT; option++) {
        if (!(operation->options >> option & 1))
            continue;
        json_t *schema = schema_of_option(option);
        json_object_set_new(members, option_specs[option].name.data,
                            clears >> option & 1 ? schema_allow_null(schema) : schema);
    }
    return members;
}

static json_t *describe_parameters(const struct operation *operation, json_t *members)
{
    json_t *parameters = json_array();
    if (operation->resource >= RESOURCE_QUEUE)
        json_array_append_new(parameters, reference("parameters", "queue"));
    if (operation->resource == RESOURCE_JOB)
        json_array_append_new(parameters, reference("parameters", "id"));
    if (operation->takes_batch)
        json_array_append_new(parameters, reference("parameters", "IdempotencyKey"));
    const char *name;
    json_t *schema;
    json_object_foreach (operation_has_body(operation) ? NULL : members, name, schema) {
        json_array_append_new(parameters,
                              json_pack("{ss ss sO sO}", "name", name, "in", "query", "description",
                                        json_object_get(schema, "description"), "schema", schema));
    }
    return parameters;
}

/* It takes the schema, and borrows the example, which may be NULL. */
static json_t *content_of(json_t *schema, json_t *example)
{
    return json_pack("{s{so sO*}}", "application/json", "schema", schema, "example", example);
}

static json_t *describe_body(const struct operation *operation, json_t *members, json_t *root)
{
    g_autofree char *name =
        g_strdup_printf("%c%sBody", g_ascii_toupper(*operation->name), operation->name + 1);
    bool needs_receipts = operation->members & MEMBER_BIT(RECEIPTS);
    json_object_set_new(
        json_object_get(json_object_get(root, "components"), "schemas"), name,
        json_pack("{ss so* sO sb}", "type", "object", "required",
                  needs_receipts ? json_pack("[s]", member_names[MEMBER_RECEIPTS].data) : NULL,
                  "properties", members, "additionalProperties", false));
    json_t *schema = reference("schemas", name);
    if (operation->takes_batch)
        schema = json_pack("{s[o {ss si sO}]}", "oneOf", schema, "type", "array", "maxItems",
                           BATCH_ITEMS_MAX, "items", schema);
    json_t *example = json_object_get(json_object_get(root, "x-examples"), operation->name);
    return json_pack("{sb so}", "required", operation->needs_time || needs_receipts, "content",
                     content_of(schema, example));
}

static void add_response(json_t *responses, const char *status, const char *description,
                         json_t *schema)
{
    json_object_set_new(
        responses, status,
        json_pack("{ss so}", "description", description, "content", content_of(schema, NULL)));
}

static json_t *describe_responses(const struct operation *operation)
{
    const struct command_spec *spec = &command_specs[operation->verb];
    const char *name = operation->schema ? operation->schema : result_schemas[spec->result];
    json_t *result = name ? reference("schemas", name) : json_pack("{ss}", "type", "object");
    json_t *responses = json_object();
    if (spec->shape != SHAPE_JOB) {
        add_response(responses, "200", spec->replies->meaning, result);
    } else {
        add_response(responses, "201", "The job is on disk.", result);
        if (operation->takes_batch)
            add_response(responses, "200", "For an array: a result for each job, in order.",
                         reference("schemas", "BatchResults"));
        else
            add_response(responses, "200", "It took the place of a job with that id.",
                         reference("schemas", name));
    }
    for (const struct command_reply *reply = spec->replies; reply->form; reply++) {
        if (g_str_has_prefix(reply->form, "NOT_FOUND"))
            add_response(responses, "404", reply->meaning, reference("schemas", "Error"));
        if (g_str_has_prefix(reply->form, "EXISTS") && !json_object_get(responses, "409"))
            add_response(responses, "409", reply->meaning, reference("schemas", "Error"));
    }
    json_object_update_new(responses, json_pack("{so so}", "4XX", reference("responses", "Refused"),
                                                "5XX", reference("responses", "Failed")));
    return responses;
}

static json_t *describe_command(const struct operation *operation)
{
    const struct command_spec *spec = &command_specs[operation->verb];
    uint32_t right = spec->access == ACCESS_WRITES_WITH_OPTIONS && !operation->options
                         ? RIGHT_READ
                         : spec->right;
    if (!right)
        return json_sprintf("Runs the protocol's %s.", spec->name.data);
    return json_sprintf("Runs the protocol's %s. A token needs the %s right.%s", spec->name.data,
                        right_names[__builtin_ctz(right)],
                        spec->spans_queues ? " With group, the queue may end in *." : "");
}

static void add_operation(json_t *root, const struct operation *operation)
{
    json_auto_t *members = describe_members(operation, json_object_get(root, "x-members"));
    bool has_body = operation_has_body(operation) && json_object_size(members);
    json_t *described =
        json_pack("{ss ss so so so* so}", "operationId", operation->name, "summary",
                  operation->summary ? operation->summary : command_specs[operation->verb].summary,
                  "description", describe_command(operation), "parameters",
                  describe_parameters(operation, members), "requestBody",
                  has_body ? describe_body(operation, members, root) : NULL, "responses",
                  describe_responses(operation));
    struct buffer path = {0};
    operation_add_path(&path, operation);
    g_autofree char *method = g_ascii_strdown(method_name(operation->method), -1);
    json_auto_t *item =
        json_pack("{s%{so}}", buffer_text(&path).data, buffer_size(&path), method, described);
    json_object_update_recursive(json_object_get(root, "paths"), item);
    buffer_deinit(&path);
}

struct text openapi_description(void)
{
    static char *description;
    if (!description) {
        json_auto_t *root = json_loads(base, JSON_REJECT_DUPLICATES, NULL);
        json_object_set_new(json_object_get(root, "info"), "version", json_string(DELAYQ_VERSION));
        schemas_complete(json_object_get(json_object_get(root, "components"), "schemas"));
        for (const struct operation *operation = operations(); *operation->name; operation++)
            add_operation(root, operation);
        json_object_del(root, "x-members");
        json_object_del(root, "x-examples");
        description = json_dumps(root, JSON_COMPACT);
    }
    return text_of(description ? description : "");
}
