#include "client/cli/output/record.h"

#include "client/cli/output/base64.h"
#include "client/cli/output/human.h"
#include "protocol/misplaced.h"
#include "protocol/times.h"

static bool ends_with(const char *name, const char *ending)
{
    size_t size = strlen(name), ending_size = strlen(ending);
    return size >= ending_size && strcmp(name + size - ending_size, ending) == 0;
}

static bool instant_of(const json_t *value, int64_t *unix_us)
{
    struct when when;
    struct error unused;
    if (!when_parse(json_text(value), &when, &unused))
        return false;
    *unix_us = when.us;
    return when.kind == WHEN_INSTANT;
}

bool json_instant(const json_t *object, const char *name, int64_t *unix_us)
{
    return instant_of(json_object_get(object, name), unix_us);
}

void add_payload_of(struct buffer *out, const json_t *job)
{
    buffer_add(out, json_text(json_object_get(job, "payload")));
    base64_decode(out, json_text(json_object_get(job, "payload_base64")).data);
}

static bool names_instant(const char *name)
{
    return ends_with(name, "_at") ||
           word_is_among(text_of(name), TEXT("at due until next_firings"));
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
    return text_equal(state, TEXT("waiting"))           ? STYLE_NONE
           : word_is_among(state, TEXT("ready failed")) ? STYLE_NOTABLE
           : text_equal(state, TEXT("leased"))          ? STYLE_GOOD
           : text_equal(state, TEXT("dead"))            ? STYLE_BAD
                                                        : STYLE_DIM;
}

static void add_value(struct table *table, const char *name, const json_t *value)
{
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
    } else if (human && names_instant(name) && instant_of(value, &number)) {
        table_add_string(table, human_instant(number).string);
    } else {
        struct text text = json_text(value);
        table_add(table,
                  strcmp(name, "state") == 0 || strcmp(name, "event") == 0 ? style_of_state(text)
                                                                           : STYLE_NONE,
                  text);
    }
}

void table_add_member(struct table *table, const json_t *object, const char *name)
{
    add_value(table, name, json_object_get(object, name));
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

/* An array has a row for each item, and an object one for each member, as "Name: value". */
static void add_rows(struct table *table, const char *name, json_t *value)
{
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach (value, index, item) {
        add_label(table, index && table->format == FORMAT_HUMAN ? "" : name);
        add_value(table, name, item);
    }
    index = 0;
    json_object_foreach (value, key, item) {
        struct buffer line = {0};
        buffer_printf(&line, "%s%s%s", key, json_is_string(item) ? ": " : "", json_text(item).data);
        add_label(table, index++ && table->format == FORMAT_HUMAN ? "" : name);
        table_add(table, STYLE_NONE, contents_of(&line));
        buffer_deinit(&line);
    }
    if (!json_is_array(value) && !json_is_object(value)) {
        add_label(table, name);
        add_value(table, name, value);
    }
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
        if (format != FORMAT_HUMAN || strcmp(name, "due_ms") != 0)
            add_rows(&table, name, value);
    }
    table_print(&table);
    json_decref(record);
}
