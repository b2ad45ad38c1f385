#include "daemon/options/spelling.h"

#include "protocol/names.h"

#include <ctype.h>
#include <stdio.h>

static const char *const prefixes[] = {
    [AS_KEY] = "", [AS_FLAG] = "--", [AS_VARIABLE] = VARIABLE_PREFIX};

struct spelt option_spell(const char *name, enum spelling spelling)
{
    struct spelt spelt;
    snprintf(spelt.string, sizeof spelt.string, "%s%s", prefixes[spelling], name);
    for (char *at = spelt.string; spelling == AS_VARIABLE && *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return spelt;
}

/* As the table would write it; empty if it is too long to be a name. */
static struct text normalize(struct text name, char normal[ROW_NAME_BYTES_MAX])
{
    size_t size = name.size <= ROW_NAME_BYTES_MAX ? name.size : 0;
    for (size_t i = 0; i < size; i++)
        normal[i] = (char)(name.data[i] == '_' ? '-' : ascii_lower(name.data[i]));
    return (struct text){normal, size};
}

const struct option_row *option_find(const struct option_row *rows, struct text name)
{
    char memory[ROW_NAME_BYTES_MAX];
    struct text normal = normalize(name, memory);
    for (const struct option_row *row = rows; row->name; row++)
        if (text_equal(normal, text_of(row->name)))
            return row;
    return NULL;
}

const char *option_meant(const struct option_row *rows, struct text name)
{
    char memory[ROW_NAME_BYTES_MAX];
    struct nearest nearest = {.typed = normalize(name, memory)};
    const char *overlapping = NULL; /* as in data-dir, or threads */
    for (const struct option_row *row = rows; row->name; row++) {
        nearest_offer(&nearest, row->name);
        if (!overlapping && nearest.typed.size >= 4 &&
            (text_starts_with(nearest.typed, text_of(row->name)) ||
             memmem(row->name, strlen(row->name), nearest.typed.data, nearest.typed.size)))
            overlapping = row->name;
    }
    return nearest.word ? nearest.word : overlapping;
}

/* A line of base64 that ends with = reads as a key. Secrets have digits or mix their cases. */
static bool is_plain_word(struct text name)
{
    size_t lower = 0, upper = 0;
    for (size_t i = 0; i < name.size; i++) {
        unsigned char c = (unsigned char)name.data[i];
        if (!isalpha(c) && c != '-' && c != '_')
            return false;
        lower += islower(c) != 0;
        upper += isupper(c) != 0;
    }
    return name.size > 0 && name.size <= ROW_NAME_BYTES_MAX && (lower == 0 || upper <= 1) &&
           !text_starts_with(name, TEXT("whsec_"));
}

bool option_refuse_unknown(struct text name, const char *meant, enum spelling spelling,
                           struct error *err)
{
    static const char *const nouns[] = {
        [AS_KEY] = "key", [AS_FLAG] = "option", [AS_VARIABLE] = "variable"};
    char quoted[sizeof(struct spelt) + 4] = "";
    if (is_plain_word(name))
        snprintf(quoted, sizeof quoted, " \"%s%.*s\"", prefixes[spelling], TEXT_ARGS(name));
    if (meant)
        return error_set(err, ERROR_UNKNOWN, "unknown %s%s; did you mean %s?", nouns[spelling],
                         quoted, option_spell(meant, spelling).string);
    return error_set(err, ERROR_UNKNOWN, "unknown %s%s; delayqd --help lists them all",
                     nouns[spelling], quoted);
}
