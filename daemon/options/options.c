/* Flags, variables, the file and the defaults, in that order of strength. */

#include "daemon/options/config.h"
#include "daemon/options/credentials.h"
#include "daemon/options/help.h"
#include "daemon/options/token_file.h"
#include "daemon/webhook/target.h"
#include "protocol/names.h"

#include <glib.h>
#include <stdio.h>

/* The part before any "=". `value` is the part after it, or NULL. */
static struct text split_assignment(const char *assignment, const char **value)
{
    size_t size = strcspn(assignment, "=");
    *value = assignment[size] ? assignment + size + 1 : NULL;
    return (struct text){assignment, size};
}

static const char *long_form(const char *argument)
{
    if (strcmp(argument, "-h") == 0)
        return "--help";
    return strcmp(argument, "-V") == 0 ? "--version" : argument;
}

static bool refuse_flag(struct text name, struct error *err)
{
    const char *meant = option_meant(daemon_rows, name);
    return option_refuse_unknown(name, meant ? meant : option_meant(action_rows, name), AS_FLAG,
                                 err);
}

static bool choose_action(struct options *options, enum action *action,
                          const struct option_row *row, const char *value, struct error *err)
{
    enum action chosen = (enum action)(row - action_rows);
    if (value && !row->placeholder)
        return error_set(err, ERROR_SYNTAX,
                         "--%s takes no value; name a file with --config FILE, and a folder with "
                         "--data DIR",
                         row->name);
    if (*action != ACTION_RUN && chosen != ACTION_HELP && chosen != ACTION_VERSION)
        return error_set(err, ERROR_SYNTAX, "--%s and --%s do not go together; give one of them",
                         action_rows[*action].name, row->name);
    *action = chosen;
    options->make_token = chosen == ACTION_MAKE_TOKEN ? value : NULL;
    options->backup = chosen == ACTION_BACKUP ? value : NULL;
    options->salvage = chosen == ACTION_SALVAGE ? value : NULL;
    options->check_data = chosen == ACTION_CHECK_DATA;
    options->test_clock = chosen == ACTION_TEST_CLOCK;
    return true;
}

static bool read_flags(struct layers *layers, char **argv, enum action *action, struct error *err)
{
    for (int i = 1; argv[i] && *action != ACTION_HELP && *action != ACTION_VERSION; i++) {
        const char *argument = long_form(argv[i]), *value;
        if (strncmp(argument, "--", 2) != 0)
            return error_set(err, ERROR_SYNTAX,
                             "argument %d is not an option; options start with --, as in "
                             "--config FILE, and delayqd --help lists them all",
                             i);
        struct text name = split_assignment(argument + 2, &value);
        const struct option_row *action_row = option_find(action_rows, name);
        const struct option_row *row = action_row ? action_row : option_find(daemon_rows, name);
        if (!row)
            return refuse_flag(name, err);
        if (!value && row->placeholder && argv[i + 1] && strncmp(argv[i + 1], "--", 2) != 0)
            value = argv[++i];
        if (!value && action_row)
            value = row->standard;
        if (value ? action_row && row->placeholder && !value[0] : row->placeholder != NULL)
            return error_set(err, ERROR_SYNTAX, "--%s needs a value: --%s %s", row->name, row->name,
                             row->placeholder);
        if (action_row ? !choose_action(layers->options, action, row, value, err)
                       : !layers_store(layers, row, text_of(value ? value : ""), AS_FLAG, err))
            return false;
    }
    return true;
}

/* The name after our prefix. Empty for another program's variable, or one with no value. */
static struct text split_variable(const char *variable, const char **value)
{
    if (!text_starts_with(text_of(variable), TEXT(VARIABLE_PREFIX)))
        return TEXT("");
    struct text name = split_assignment(variable + strlen(VARIABLE_PREFIX), value);
    return *value && **value ? name : TEXT("");
}

/* Only a near miss is an error: Kubernetes sets DELAYQD_PORT and more for a service of our name. */
static bool read_variable(struct layers *layers, const char *variable, struct error *err)
{
    const char *value = NULL;
    struct text name = split_variable(variable, &value);
    if (!name.size)
        return true;
    if (g_str_has_prefix(variable, TOKEN_VARIABLE "=")) {
        layers->options->token = value;
        return true;
    }
    const struct option_row *row = option_find(daemon_rows, name);
    if (row)
        return layers_store(layers, row, text_of(value), AS_VARIABLE, err);
    const char *meant = option_meant(daemon_rows, name);
    return !meant || option_refuse_unknown(name, meant, AS_VARIABLE, err);
}

static bool read_variables(struct layers *layers, char **environment, struct error *err)
{
    for (char **each = environment; each && *each; each++)
        if (!read_variable(layers, *each, err))
            return false;
    return true;
}

static void warn_of_unknown_variables(char **environment)
{
    for (char **each = environment; each && *each; each++) {
        const char *value = NULL;
        struct text name = split_variable(*each, &value);
        if (name.size && !option_find(daemon_rows, name) &&
            !g_str_has_prefix(*each, TOKEN_VARIABLE "="))
            log_write(LOG_LEVEL_WARNING, "ignoring " VARIABLE_PREFIX "%s, which is not an option",
                      EXCERPT(name));
    }
}

static bool fill_defaults(struct layers *layers, struct error *err)
{
    if (layers->options->test_clock && (layers->options->data || layers->options->postgres))
        return error_set(err, ERROR_SYNTAX,
                         "--test-clock keeps its jobs in a temporary folder, so that no real job "
                         "comes early; unset data and postgres, also in variables and the file");
    layers->options->listen_is_default = !layers->options->listen.count;
    for (const struct option_row *row = daemon_rows; row->name; row++)
        if (row->standard && !layers->given[row - daemon_rows] &&
            !option_store(row, layers->options, text_of(row->standard), AS_KEY, err))
            return false;
    return true;
}

/* What a real start would find: bad tokens, certificates, URLs, headers, secrets and ranges. */
static bool check_files(const struct options *options, struct error *err)
{
    struct credentials credentials;
    struct targets *targets = NULL;
    bool valid = credentials_init(&credentials, options, err) &&
                 credentials_suffice_for(&credentials, options, err) &&
                 (targets = targets_create(&options->webhooks, NULL, NULL, err));
    targets_destroy(targets);
    credentials_deinit(&credentials);
    return valid;
}

static bool read_all(struct options *options, char **argv, char **environment, enum action *action,
                     struct error *err)
{
    *options = (struct options){.argv = argv, .environment = environment};
    *action = ACTION_RUN;
    struct layers layers = {.options = options};
    bool valid = read_flags(&layers, argv, action, err) &&
                 (*action == ACTION_HELP || *action == ACTION_VERSION ||
                  (read_variables(&layers, environment, err) &&
                   (!options->config || config_read(&layers, err)) && fill_defaults(&layers, err)));
    options_deinit(&layers.beaten);
    return valid;
}

static bool answer(struct buffer *out, enum action action, const struct options *options,
                   struct error *err)
{
    if (action == ACTION_MAKE_TOKEN)
        return token_make(options->token_file, options->make_token, out, err);
    if (action == ACTION_HELP) {
        help_write(out);
    } else if (action == ACTION_VERSION) {
        buffer_add(out, TEXT("delayqd " DELAYQ_VERSION "\n"));
    } else if (!check_files(options, err)) {
        return false;
    } else if (options->config) {
        buffer_add_printable(out, text_of(options->config));
        buffer_add(out, TEXT(": OK\n"));
    } else {
        buffer_add(out, TEXT("OK, with no config file; name one with --config FILE\n"));
    }
    return true;
}

enum options_result options_load(struct options *options, char **argv, char **environment)
{
    enum action action;
    struct error err;
    bool valid = read_all(options, argv, environment, &action, &err);
    if (valid && action != ACTION_HELP && action != ACTION_VERSION) {
        log_set_format(options->log_format);
        warn_of_unknown_variables(environment);
    }
    if (valid && action == ACTION_HEALTH_CHECK)
        return OPTIONS_HEALTH_CHECK;
    if (valid && (action == ACTION_RUN || action == ACTION_TEST_CLOCK))
        return OPTIONS_RUN;
    if (valid && (options->backup || options->salvage || options->check_data))
        return OPTIONS_OFFLINE;

    struct buffer out = {0};
    valid = valid && answer(&out, action, options, &err);
    if (!valid) {
        buffer_add(&out, TEXT("delayqd: "));
        buffer_add_printable(&out, text_of(err.message));
        buffer_add(&out, TEXT("\n"));
    }
    fprintf(valid ? stdout : stderr, "%.*s", TEXT_ARGS(buffer_text(&out)));
    buffer_deinit(&out);
    return valid ? OPTIONS_DONE : OPTIONS_INVALID;
}

bool options_load_again(struct options *options, const struct options *before, struct error *err)
{
    enum action action;
    bool valid = read_all(options, before->argv, before->environment, &action, err);
    if (options->test_clock) {
        g_free(options->data);
        options->data = g_strdup(before->data);
    }
    return valid;
}

void options_name_fixed_changes(struct buffer *names, const struct options *before,
                                const struct options *after)
{
    for (const struct option_row *row = daemon_rows; row->name; row++)
        if (!row->reloads && !option_is_same(row, before, after))
            buffer_printf(names, "%s%s", buffer_size(names) ? ", " : "", row->name);
}

void options_deinit(struct options *options)
{
    for (size_t i = 0; i < options->webhooks.endpoint_count; i++) {
        g_free(options->webhooks.endpoints[i].name);
        option_release_all(endpoint_rows, &options->webhooks.endpoints[i]);
    }
    g_free(options->webhooks.endpoints);
    option_release_all(daemon_rows, options);
    *options = (struct options){0};
}
