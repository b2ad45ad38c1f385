#include "daemon/api/schemas.h"

#include "daemon/api/operations.h"
#include "protocol/fields.h"
#include "protocol/names.h"
#include "protocol/result.h"

#include <stdlib.h>

static json_t *list_of(const char *const *words)
{
    json_t *list = json_array();
    for (; *words; words++)
        json_array_append_new(list, json_string(*words));
    return list;
}

static json_t *example_of(const struct option_spec *spec)
{
    if (spec->kind == KIND_NUMBER)
        return json_integer(strtoll(spec->example, NULL, 10));
    size_t quotes = *spec->example == '"';
    return json_stringn(spec->example + quotes, strlen(spec->example) - 2 * quotes);
}

json_t *schema_of_option(enum option_name option)
{
    const struct option_spec *spec = &option_specs[option];
    struct buffer help = {0};
    option_add_help(&help, option);
    bool is_flag = option_is_flag(option);
    const char *type = is_flag ? "boolean" : spec->kind == KIND_NUMBER ? "integer" : "string";
    json_t *schema =
        json_pack("{ss ss% s[o]}", "type", type, "description", buffer_text(&help).data,
                  buffer_size(&help), "examples", is_flag ? json_true() : example_of(spec));
    buffer_deinit(&help);
    if (spec->kind == KIND_KEYWORD && !is_flag)
        json_object_set_new(schema, "enum", list_of(spec->keywords));
    if (spec->kind == KIND_NUMBER)
        json_object_update_new(schema, json_pack("{sI sI}", "minimum", (json_int_t)spec->min,
                                                 "maximum", (json_int_t)spec->max));
    return schema;
}

json_t *schema_allow_null(json_t *schema)
{
    json_object_set_new(schema, "type", json_pack("[Os]", json_object_get(schema, "type"), "null"));
    json_array_append_new(json_object_get(schema, "enum"), json_null());
    return schema;
}

static void add_property(json_t *schema, const char *name, json_t *property, bool is_required)
{
    json_object_set_new(json_object_get(schema, "properties"), name, property);
    if (is_required)
        json_array_append_new(json_object_get(schema, "required"), json_string(name));
}

/* A field that the schema already has is left as it is. */
static void add_fields(json_t *schema, const struct field *fields, bool shows_unset)
{
    for (const struct field *field = fields; field->tag; field++) {
        if (!field->name || json_object_get(json_object_get(schema, "properties"), field->name))
            continue;
        json_t *property = field->option == OPTION_NONE ? json_pack("{ss}", "type", "boolean")
                                                        : schema_of_option(field->option);
        json_object_del(property, "minimum"); /* what is not set may show as 0 */
        if (shows_unset && field->option != OPTION_NONE)
            schema_allow_null(property);
        add_property(schema, field->name, property, shows_unset);
    }
}

static void add_stats(json_t *schema)
{
    const char *help = NULL;
    for (enum stat_name name = 0; name < STAT_COUNT; name++) {
        const struct stat_spec *spec = &stat_specs[name];
        help = spec->help ? spec->help : help;
        json_t *property =
            json_pack("{ss ss}", "type", spec->merge == MERGE_FLAG ? "boolean" : "integer",
                      "description", help);
        if (spec->merge == MERGE_MIN || spec->merge == MERGE_MAX)
            schema_allow_null(property);
        add_property(schema, spec->name, property, name < STAT_PAUSED);
    }
}

static void add_trends(json_t *schema)
{
    for (enum trend_figure figure = 0; figure < TREND_FIGURE_COUNT; figure++)
        add_property(
            schema, trend_names[figure],
            json_pack("{ss s{s[ss]}}", "type", "array", "items", "type", "integer", "null"), true);
}

void schemas_complete(json_t *schemas)
{
    json_object_set_new(json_object_get(schemas, "QueueStatus"), "enum",
                        list_of(queue_status_names));
    add_trends(json_object_get(schemas, "Trends"));
    json_object_set_new(json_object_get(schemas, "State"), "enum", list_of(state_names));
    json_t *codes = json_object_get(json_object_get(schemas, "ErrorCode"), "enum");
    for (enum error_code code = 0; code < ERROR_COUNT; code++)
        json_array_append_new(codes, json_string(error_names[code]));
    add_fields(json_object_get(schemas, "Job"), job_fields, false);
    add_fields(json_object_get(schemas, "Settings"), setting_fields, true);
    add_stats(json_object_get(schemas, "Stats"));
}
