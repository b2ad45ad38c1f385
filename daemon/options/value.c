#include "daemon/options/value.h"

#include "protocol/times.h"

#include <glib.h>
#include <stdio.h>

/* Limits are written in the first unit that divides them. */
static const struct {
    const char *name;
    int64_t bytes;
} size_units[] = {{"GiB", 1 << 30},   {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"B", 1},
                  {"GB", 1000000000}, {"MB", 1000000},  {"kB", 1000},     {"", 1}};

struct text text_trim(struct text text)
{
    while (text.size && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = text_after(text, 1);
    while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
        text.size--;
    return text;
}

/* Take the digits from the front of `text`. */
static bool take_number(struct text *text, int64_t *number)
{
    size_t size = 0;
    for (*number = 0; size < text->size && ascii_is_digit(text->data[size]); size++) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, text->data[size] - '0', number))
            return false;
    }
    *text = text_after(*text, size);
    return size > 0;
}

static bool parse_size(struct text text, int64_t *bytes)
{
    if (!take_number(&text, bytes))
        return false;
    for (size_t i = 0; i < sizeof size_units / sizeof *size_units; i++)
        if (text_equal_nocase(text_trim(text), text_of(size_units[i].name)))
            return !__builtin_mul_overflow(*bytes, size_units[i].bytes, bytes);
    return false;
}

static void format_amount(char out[DURATION_TEXT_MAX], enum value_kind kind, int64_t amount)
{
    if (kind == VALUE_DURATION) {
        duration_format(out, amount);
    } else if (kind == VALUE_SIZE) {
        size_t unit = 0;
        while (amount % size_units[unit].bytes != 0)
            unit++;
        snprintf(out, DURATION_TEXT_MAX, "%jd%s", (intmax_t)(amount / size_units[unit].bytes),
                 size_units[unit].name);
    } else {
        snprintf(out, DURATION_TEXT_MAX, "%jd", (intmax_t)amount);
    }
}

struct option_limits option_limits_of(const struct option_row *row)
{
    static const char *const nouns[VALUE_LINES + 1] = {[VALUE_NUMBER] = "a whole number",
                                                       [VALUE_SIZE] = "a size",
                                                       [VALUE_DURATION] = "a duration"};
    struct option_limits limits = {""};
    if (nouns[row->kind]) {
        char min[DURATION_TEXT_MAX], max[DURATION_TEXT_MAX];
        format_amount(min, row->kind, row->min);
        format_amount(max, row->kind, row->max);
        snprintf(limits.string, sizeof limits.string, "%s from %s to %s", nouns[row->kind], min,
                 max);
    }
    for (size_t i = 0; row->choices && row->choices[i]; i++) {
        size_t size = strlen(limits.string);
        const char *joint = row->choices[i + 1] ? ", " : " or ";
        snprintf(limits.string + size, sizeof limits.string - size, "%s%s", i ? joint : "",
                 row->choices[i]);
    }
    return limits;
}

static bool store_amount(const struct option_row *row, int64_t *field, struct text value)
{
    struct error unused; /* it would quote the value */
    bool parsed = row->kind == VALUE_DURATION ? duration_parse(value, field, &unused)
                  : row->kind == VALUE_SIZE   ? parse_size(value, field)
                                              : take_number(&value, field) && value.size == 0;
    return parsed && *field >= row->min && *field <= row->max;
}

static bool store_choice(const struct option_row *row, unsigned *field, struct text value)
{
    _Static_assert(sizeof(enum log_level) == sizeof *field, "enums are stored as unsigned");
    for (*field = 0; row->choices[*field]; ++*field)
        if (text_equal_nocase(value, text_of(row->choices[*field])))
            return true;
    return false;
}

static void store_string(char **field, struct text value)
{
    g_free(*field);
    *field = value.size ? g_strndup(value.data, value.size) : NULL;
}

static const char *example_of(const struct option_row *row)
{
    return row->standard ? row->standard : row->example;
}

static bool check_form(const struct option_row *row, struct text value, const char *name,
                       struct error *err)
{
    return !value.size || !row->has_form || row->has_form(value) ||
           error_set(err, ERROR_SYNTAX, "%s must be %s, written like %s%s%s", name,
                     row->placeholder, example_of(row), row->other_forms ? ", or as " : "",
                     row->other_forms ? row->other_forms : "");
}

static bool add_item(const struct option_row *row, struct string_list *list, struct text item,
                     const char *name, struct error *err)
{
    if (item.size == 0)
        return true;
    if (list->count == OPTION_ITEMS_MAX)
        return error_set(err, ERROR_RANGE, "%s takes at most %d values", name, OPTION_ITEMS_MAX);
    list->items = g_renew(char *, list->items, list->count + 1);
    list->items[list->count++] = g_strndup(item.data, item.size);
    return check_form(row, item, name, err);
}

static bool add_items(const struct option_row *row, struct string_list *list, struct text items,
                      const char *name, struct error *err)
{
    const char *comma;
    while ((comma = memchr(items.data, ',', items.size))) {
        struct text item = {items.data, (size_t)(comma - items.data)};
        if (!add_item(row, list, text_trim(item), name, err))
            return false;
        items = text_after(items, item.size + 1);
    }
    return add_item(row, list, text_trim(items), name, err);
}

bool option_store(const struct option_row *row, void *record, struct text value,
                  enum spelling spelling, struct error *err)
{
    void *field = (char *)record + row->offset;
    struct spelt name = option_spell(row->name, spelling);
    const char *example = example_of(row);
    /* In a file, "secret =" is more likely a template's unset variable than a wish for none. */
    if (value.size == 0 && (row->standard || spelling == AS_KEY))
        return error_set(err, ERROR_SYNTAX, "%s needs a value, such as %s", name.string, example);
    switch (row->kind) {
    case VALUE_STRING:
        store_string(field, value);
        return check_form(row, value, name.string, err);
    case VALUE_LIST:
        return add_items(row, field, value, name.string, err);
    case VALUE_LINES:
        return add_item(row, field, value, name.string, err);
    case VALUE_CHOICE:
        return store_choice(row, field, text_trim(value)) ||
               error_set(err, ERROR_RANGE, "%s must be %s", name.string,
                         option_limits_of(row).string);
    default:
        return store_amount(row, field, text_trim(value)) ||
               error_set(err, ERROR_RANGE, "%s must be %s, written like %s", name.string,
                         option_limits_of(row).string, example);
    }
}

static bool lists_are_same(const struct string_list *a, const struct string_list *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return a->count == b->count;
}

bool option_is_same(const struct option_row *row, const void *record, const void *other_record)
{
    const void *a = (const char *)record + row->offset;
    const void *b = (const char *)other_record + row->offset;
    if (row->kind == VALUE_STRING)
        return g_strcmp0(*(char *const *)a, *(char *const *)b) == 0;
    if (option_is_repeatable(row))
        return lists_are_same(a, b);
    return memcmp(a, b, row->kind == VALUE_CHOICE ? sizeof(unsigned) : sizeof(int64_t)) == 0;
}

void option_release_all(const struct option_row *rows, void *record)
{
    for (const struct option_row *row = rows; row->name; row++) {
        void *field = (char *)record + row->offset;
        if (row->kind == VALUE_STRING)
            g_free(*(char **)field);
        if (option_is_repeatable(row)) {
            struct string_list *list = field;
            for (size_t i = 0; i < list->count; i++)
                g_free(list->items[i]);
            g_free(list->items);
        }
    }
}
