#include "client/cli/output/record.h"

#include "client/cli/output/human.h"
#include "protocol/times.h"

static bool ends_with(const char *name, const char *ending)
{
    size_t size = strlen(name), ending_size = strlen(ending);
    return size >= ending_size && strcmp(name + size - ending_size, ending) == 0;
}

bool json_instant(const json_t *object, const char *name, int64_t *unix_us)
{
    struct when when;
    struct error unused;
    if (!when_parse(json_text(json_object_get(object, name)), &when, &unused))
        return false;
    *unix_us = when.us;
    return when.kind == WHEN_INSTANT;
}

static struct phrase human_number(const char *name, int64_t number)
{
    return ends_with(name, "due_ms")   ? human_instant(number * US_PER_MS)
           : ends_with(name, "_us")    ? human_duration(number)
           : ends_with(name, "_ms")    ? human_duration(number * US_PER_MS)
           : ends_with(name, "_s")     ? human_duration(number * US_PER_S)
           : ends_with(name, "_bytes") ? human_bytes(number)
                                       : human_count(number);
}

static enum style style_of_state(struct text state)
{
    return text_equal(state, TEXT("waiting"))  ? STYLE_NONE
           : text_equal(state, TEXT("ready"))  ? STYLE_NOTABLE
           : text_equal(state, TEXT("leased")) ? STYLE_GOOD
           : text_equal(state, TEXT("dead"))   ? STYLE_BAD
                                               : STYLE_DIM;
}

void table_add_member(struct table *table, const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    bool human = table->format == FORMAT_HUMAN;
    int64_t number = json_integer_value(value);
    if (json_is_integer(value) && human && strchr(name, '_') && !ends_with(name, "_per_s")) {
        table_add_string(table, human_number(name, number).string);
    } else if (json_is_integer(value)) {
        table_add_count(table, strcmp(name, "dead") == 0 ? STYLE_BAD : STYLE_NONE, number);
    } else if (json_is_boolean(value)) {
        table_add(table, json_is_true(value) ? STYLE_NOTABLE : STYLE_NONE,
                  json_is_true(value) ? TEXT("yes") : TEXT("no"));
    } else if (!json_is_string(value)) {
        table_add(table, STYLE_DIM, human ? TEXT("-") : TEXT(""));
    } else if (human && (strcmp(name, "due") == 0 || ends_with(name, "_at")) &&
               json_instant(object, name, &number)) {
        table_add_string(table, human_instant(number).string);
    } else {
        struct text text = json_text(value);
        table_add(table, strcmp(name, "state") == 0 ? style_of_state(text) : STYLE_NONE, text);
    }
}

/* "lateness_p50_us" is shown as "lateness p50", since its value will name the unit. */
static void add_label(struct table *table, const char *name)
{
    struct phrase label;
    snprintf(label.string, sizeof label.string, "%s", name);
    char *unit = strrchr(label.string, '_');
    if (unit && (ends_with(name, "_us") || ends_with(name, "_ms") || ends_with(name, "_s") ||
                 ends_with(name, "_bytes")))
        *unit = '\0';
    for (char *gap; (gap = strchr(label.string, '_'));)
        *gap = ' ';
    table_add(table, STYLE_BOLD, text_of(table->format == FORMAT_HUMAN ? label.string : name));
}

void print_record(enum format format, json_t *record)
{
    if (format == FORMAT_JSON) {
        print_json(record);
        return;
    }
    struct table table = {.format = format, .alignment = "ll"};
    const char *name;
    json_t *value;
    json_object_foreach (record, name, value) {
        if (format == FORMAT_HUMAN && strcmp(name, "due_ms") == 0)
            continue;
        add_label(&table, name);
        table_add_member(&table, record, name);
    }
    table_print(&table);
    json_decref(record);
}
