/* What the config file's keys and sections mean. */

#include "daemon/options/config.h"

#include "daemon/access/private.h"
#include "daemon/options/ini_file.h"
#include "protocol/names.h"

#include <glib.h>

struct config {
    struct layers *layers;
    struct endpoint_settings *endpoint; /* NULL before the first section */
    int section_line;
    int key_lines[OPTION_ROWS_MAX]; /* where this section gave each row; 0 if it has not */
    int fault_line;                 /* where that is not the line being read */
};

static bool finish_section(struct config *config, struct error *err)
{
    for (size_t i = 0; config->endpoint && endpoint_rows[i].name; i++) {
        const struct option_row *row = &endpoint_rows[i];
        if (row->required && !config->key_lines[i]) {
            config->fault_line = config->section_line;
            return error_set(err, ERROR_SYNTAX, "endpoint %s needs a line such as %s = %s",
                             config->endpoint->name, row->name, row->example);
        }
    }
    return true;
}

static bool parse_heading(struct text heading, struct text *name, struct error *err)
{
    struct text word = {heading.data, 0};
    while (word.size < heading.size && !strchr(" \t", heading.data[word.size]))
        word.size++;
    if (!text_equal_nocase(word, TEXT("endpoint")))
        return error_set(err, ERROR_UNKNOWN,
                         "unknown section; the only kind is [endpoint NAME], and the daemon's own "
                         "keys stand at the top, in no section");
    *name = text_trim(text_after(heading, word.size));
    struct error unused; /* it would quote the name, which may be a URL put in the wrong place */
    return endpoint_name_check(*name, &unused) ||
           error_set(
               err, ERROR_SYNTAX,
               "an endpoint's name is 1-%d letters, digits, dots, dashes or underscores, as in "
               "[endpoint billing]",
               ENDPOINT_NAME_BYTES_MAX);
}

static bool start_section(struct config *config, const struct ini_entry *entry, struct error *err)
{
    struct text name = TEXT("");
    if (!finish_section(config, err) || !parse_heading(entry->name, &name, err))
        return false;
    struct webhook_settings *webhooks = &config->layers->options->webhooks;
    for (size_t i = 0; i < webhooks->endpoint_count; i++)
        if (text_equal(name, text_of(webhooks->endpoints[i].name)))
            return error_set(err, ERROR_SYNTAX,
                             "endpoint %s is defined twice; merge the sections, or rename one",
                             webhooks->endpoints[i].name);
    if (webhooks->endpoint_count == ENDPOINTS_MAX)
        return error_set(err, ERROR_RANGE, "there can be at most %d endpoints", ENDPOINTS_MAX);

    webhooks->endpoints =
        g_renew(struct endpoint_settings, webhooks->endpoints, webhooks->endpoint_count + 1);
    *config = (struct config){.layers = config->layers,
                              .endpoint = &webhooks->endpoints[webhooks->endpoint_count++],
                              .section_line = entry->line};
    *config->endpoint = (struct endpoint_settings){.name = g_strndup(name.data, name.size)};
    return true;
}

static bool refuse_key(const struct option_row *rows, struct text key, struct error *err)
{
    const struct option_row *row = option_find(daemon_rows, key);
    if (row)
        return error_set(err, ERROR_UNKNOWN,
                         "%s is a key of the daemon; move it above the first [endpoint NAME]",
                         row->name);
    const char *meant = option_meant(rows, key);
    row = option_find(endpoint_rows, key);
    if (row)
        return error_set(err, ERROR_UNKNOWN, "%s belongs under an [endpoint NAME] line%s%s",
                         row->name, meant ? "; the daemon's own key is " : "", meant ? meant : "");
    return option_refuse_unknown(key, meant, AS_KEY, err);
}

/* Free text may hold " ;" and keeps it. Elsewhere it was meant as a comment. */
static bool check_bare_value(const struct option_row *row, struct text value, struct error *err)
{
    for (size_t i = 0; row->kind != VALUE_LINES && i < value.size; i++)
        if (strchr("#;", value.data[i]) && (i == 0 || strchr(" \t", value.data[i - 1])))
            return error_set(err, ERROR_SYNTAX,
                             "a comment needs a line of its own; if the %c is part of %s, put the "
                             "value in quotes",
                             value.data[i], row->name);
    if (text_starts_with(value, TEXT("\"")) || text_starts_with(value, TEXT("'")) ||
        text_starts_with(value, TEXT("\u201c")))
        return error_set(
            err, ERROR_SYNTAX,
            "quotes round the value of %s must be straight, and close at the line's end",
            row->name);
    return true;
}

static bool store_key(struct config *config, const struct ini_entry *entry, struct error *err)
{
    const struct option_row *rows = config->endpoint ? endpoint_rows : daemon_rows;
    const struct option_row *row = option_find(rows, entry->name);
    if (!row)
        return refuse_key(rows, entry->name, err);
    if (row->not_in_file)
        return error_set(err, ERROR_SYNTAX, "%s cannot be set in a file; use %s", row->name,
                         option_spell(row->name, AS_FLAG).string);
    int *earlier_line = &config->key_lines[row - rows];
    if (*earlier_line && !option_is_repeatable(row))
        return error_set(err, ERROR_SYNTAX, "%s is already set on line %d; keep one of them",
                         row->name, *earlier_line);
    *earlier_line = entry->line;
    if (!entry->is_quoted && !check_bare_value(row, entry->value, err))
        return false;
    return config->endpoint ? option_store(row, config->endpoint, entry->value, AS_KEY, err)
                            : layers_store(config->layers, row, entry->value, AS_KEY, err);
}

static bool visit(void *config, const struct ini_entry *entry, struct error *err)
{
    return entry->is_section ? start_section(config, entry, err) : store_key(config, entry, err);
}

/* A token under another header's name, or in a URL's path, cannot be told from other text. */
static bool holds_secrets(const struct endpoint_settings *endpoint)
{
    static const char authorization[] = "Authorization:";
    for (size_t i = 0; i < endpoint->headers.count; i++)
        if (!g_ascii_strncasecmp(endpoint->headers.items[i], authorization, strlen(authorization)))
            return true;
    return endpoint->secrets.count || strchr(endpoint->url, '@');
}

static void warn_of_open_secrets(const struct options *options)
{
    for (size_t i = 0; i < options->webhooks.endpoint_count; i++) {
        if (holds_secrets(&options->webhooks.endpoints[i])) {
            file_warn_unless_private(options->config);
            return;
        }
    }
}

bool config_read(struct layers *layers, struct error *err)
{
    const char *path = layers->options->config;
    struct config config = {.layers = layers};
    struct error cause;
    int line;
    if (ini_file_read(path, visit, &config, &line, &cause) && finish_section(&config, &cause)) {
        warn_of_open_secrets(layers->options);
        return true;
    }
    if (config.fault_line)
        line = config.fault_line;
    return line ? error_set(err, cause.code, "%s:%d: %s", path, line, cause.message)
                : error_set(err, cause.code, "%s: %s", path, cause.message);
}
