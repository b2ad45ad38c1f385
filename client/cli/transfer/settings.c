#include "client/cli/transfer/settings.h"

#include "client/cli/transfer/dry_run.h"
#include "client/cli/transfer/job_line.h"
#include "client/lib/decode.h"
#include "protocol/times.h"

#include <inttypes.h>

static bool is_default(const json_t *settings, const char *name, const json_t *value)
{
    enum option_name option = option_named(text_of(name), command_specs[VERB_QUEUE].options);
    if (json_is_null(value) || json_is_false(value))
        return true;
    if (option == OPTION_COUNT)
        return false;
    const struct option_spec *spec = &option_specs[option];
    if (spec->kind == KIND_NUMBER)
        return json_is_integer(value) && json_integer_value(value) == spec->fallback;
    struct text backoff = json_text(json_object_get(settings, "backoff"));
    int64_t us;
    return (spec->kind == KIND_DURATION || spec->kind == KIND_DURATIONS) &&
           duration_parse(json_text(value), &us, &(struct error){0}) &&
           us == (option == OPTION_MAX_BACKOFF  ? default_max_backoff_us(backoff)
                  : spec->kind == KIND_DURATION ? spec->fallback
                                                : durations_at(text_of(spec->fallback_is), 0));
}

/* A new object of the settings that differ from the defaults. */
static json_t *own_settings(json_t *settings)
{
    json_t *own = json_object(), *value;
    const char *name;
    json_object_foreach (settings, name, value) {
        enum option_name option = option_named(text_of(name), command_specs[VERB_QUEUE].options);
        int64_t number;
        bool is_number = option != OPTION_COUNT && option_specs[option].kind == KIND_NUMBER &&
                         json_whole_number(value, &number);
        json_object_set_new(own, name, is_number ? json_integer(number) : json_incref(value));
        if (is_default(settings, name, json_object_get(own, name)))
            json_object_del(own, name);
    }
    return own;
}

/* "name=value" for each but "paused", which is a command of its own. */
static bool list_options(json_t *own, json_t *options, struct delayq_reply *reply)
{
    const char *name;
    json_t *value;
    json_object_foreach (own, name, value) {
        bool is_pause = strcmp(name, "paused") == 0;
        if (is_pause && json_is_true(value))
            continue;
        if (is_pause || json_array_size(options) == OPTION_COUNT ||
            !(json_is_integer(value) || json_is_string(value))) {
            reply_set(reply, DELAYQ_INVALID, "the setting \"%s\" must be %s", name,
                      is_pause ? "true or false" : "a string or a whole number");
            return false;
        }
        json_array_append_new(
            options, json_is_string(value)
                         ? json_sprintf("%s=%s", name, json_string_value(value))
                         : json_sprintf("%s=%" PRId64, name, (int64_t)json_integer_value(value)));
    }
    return true;
}

/* The settings go first: if they are refused the queue still has none, and a second import will
 * try again. */
static bool apply(struct delayq *client, const char *queue, json_t *own, bool dry_run,
                  struct delayq_reply *reply)
{
    json_t *texts = json_array();
    const char *options[OPTION_COUNT + 1] = {0};
    bool done = list_options(own, texts, reply);
    for (size_t i = 0; i < json_array_size(texts); i++)
        options[i] = json_string_value(json_array_get(texts, i));
    struct delayq_command set = {.verb = "QUEUE", .queue = queue, .options = options};
    struct delayq_command pause = {.verb = "PAUSE", .queue = queue};
    struct error err;
    if (done && dry_run && !dry_run_check(&set, NULL, &err)) {
        reply_set(reply, DELAYQ_INVALID, "%s", err.message);
        done = false;
    } else if (done && !dry_run) {
        done = delayq_call(client, &set, reply) == DELAYQ_OK &&
               (!json_object_get(own, "paused") || delayq_call(client, &pause, reply) == DELAYQ_OK);
    }
    json_decref(texts);
    return done;
}

/* From DUMP, since QUEUE hides a URL's credentials. NULL on failure. */
static json_t *fetch_own_settings(struct delayq *client, const char *queue, bool *has_jobs,
                                  struct delayq_reply *reply)
{
    const char *options[] = {"limit=1", NULL};
    struct delayq_command dump = {.verb = "DUMP", .queue = queue, .options = options};
    if (delayq_call(client, &dump, reply) != DELAYQ_OK)
        return NULL;
    json_t *page = json_loadb(reply->json, reply->json_size, JSON_ALLOW_NUL, NULL);
    json_t *settings = json_object_get(page, "settings");
    json_t *own = settings ? own_settings(settings) : NULL;
    *has_jobs = json_array_size(json_object_get(page, "jobs"));
    if (!own)
        reply_set(reply, DELAYQ_INVALID, "the server's answer is not a page of DUMP");
    json_decref(page);
    return own;
}

/* As an import leaves a queue if it breaks off between QUEUE and PAUSE. */
static bool lacks_only_pause(json_t *present, json_t *wanted)
{
    json_t *unpaused = json_copy(wanted);
    json_object_del(unpaused, "paused");
    bool is_equal = json_equal(present, unpaused);
    json_decref(unpaused);
    return is_equal;
}

enum settings_outcome settings_import(struct delayq *client, const char *queue, json_t *settings,
                                      bool dry_run, struct delayq_reply *reply)
{
    json_t *wanted = own_settings(settings);
    bool has_jobs = false;
    json_t *present = json_object_size(wanted) ? fetch_own_settings(client, queue, &has_jobs, reply)
                                               : json_object();
    bool keeps = json_object_size(present) && (has_jobs || !lacks_only_pause(present, wanted));
    enum settings_outcome outcome = !present                      ? SETTINGS_FAILED
                                    : json_equal(wanted, present) ? SETTINGS_SAME
                                    : keeps                       ? SETTINGS_KEPT
                                    : apply(client, queue, wanted, dry_run, reply)
                                        ? SETTINGS_APPLIED
                                        : SETTINGS_FAILED;
    json_decref(present);
    json_decref(wanted);
    return outcome;
}
