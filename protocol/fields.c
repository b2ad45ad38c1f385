#include "protocol/fields.h"

#define JOB_ROW(...) FIELD_ROW(job_options, __VA_ARGS__)
#define SETTING_ROW(...) FIELD_ROW(settings, __VA_ARGS__)
const struct field job_fields[] = {JOB_FIELDS(JOB_ROW){0}};
const struct field setting_fields[] = {SETTING_FIELDS(SETTING_ROW){0}};

void fields_take(const struct field *fields, void *values, const struct request *request)
{
    for (const struct field *field = fields; field->tag; field++) {
        if (request->cleared & OPTION_BIT(field->option))
            memset(field_in(field, values), 0, field->size);
        else if (request_has(request, field->option))
            memcpy(field_in(field, values), &request->options[field->option], field->size);
    }
}

bool fields_equal(const struct field *fields, const void *a, const void *b)
{
    for (const struct field *field = fields; field->tag; field++) {
        const void *one = field_in(field, a), *other = field_in(field, b);
        if (field->type == FIELD_TEXT
                ? !text_equal(*(const struct text *)one, *(const struct text *)other)
                : memcmp(one, other, field->size) != 0)
            return false;
    }
    return true;
}

uint64_t fields_options(const struct field *fields, const void *values)
{
    uint64_t options = 0;
    for (const struct field *field = fields; field->tag; field++)
        options |= field_is_set(field, values) ? OPTION_BIT(field->option) : 0;
    return options & ~OPTION_BIT(OPTION_NONE);
}
