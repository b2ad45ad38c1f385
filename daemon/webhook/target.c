#include "daemon/webhook/target.h"

#include "daemon/webhook/secret_file.h"
#include "daemon/webhook/url.h"
#include "protocol/headers.h"
#include "protocol/limits.h"

#include <stdlib.h>

static bool refuse_for_memory(struct error *err)
{
    return error_set(err, ERROR_FULL, "out of memory");
}

/* As a list that ends with NULL. */
static GStrv copy_of(const struct string_list *list)
{
    GStrv copy = g_new0(char *, list->count + 1);
    for (size_t i = 0; i < list->count; i++)
        copy[i] = g_strdup(list->items[i]);
    return copy;
}

static bool init_headers(struct target *target, const struct endpoint_settings *settings,
                         struct error *err)
{
    GString *lines = g_string_new("");
    for (size_t i = 0; i < settings->headers.count; i++)
        g_string_append_printf(lines, "%s%s", i ? "\n" : "", settings->headers.items[i]);
    target->headers = text_of(g_string_free(lines, false));
    target->allowed_headers = copy_of(&settings->allowed_headers);
    for (size_t i = 0; i < settings->headers.count; i++)
        if (!header_check(text_of(settings->headers.items[i]), err))
            return false;
    for (GStrv name = target->allowed_headers; *name; name++) {
        struct header own;
        if (strchr(*name, '*') || !header_name_check(text_of(*name), err))
            return error_set(err, ERROR_SYNTAX,
                             "allow-header takes the whole names of headers that a job may set, "
                             "such as X-Request-Id, with no values");
        if (header_find(target->headers, text_of(*name), &own))
            return error_set(err, ERROR_SYNTAX,
                             "%s is both a header and an allow-header; keep one of them", *name);
    }
    return true;
}

static long rounded_up_to_ms(int64_t duration_us)
{
    return (long)((duration_us + US_PER_MS - 1) / US_PER_MS);
}

static bool init_policy(struct address_policy *policy, const struct string_list *ranges,
                        struct error *err)
{
    policy->allowed = calloc(ranges->count + 1, sizeof *policy->allowed);
    if (!policy->allowed)
        return refuse_for_memory(err);
    for (size_t i = 0; i < ranges->count; i++)
        if (!address_range_parse(ranges->items[i], &policy->allowed[i]))
            return error_set(err, ERROR_SYNTAX,
                             "webhook-allow takes an address or a range, such as 127.0.0.1, "
                             "10.0.0.0/8 or fd00::/8, not \"%s\"",
                             strchr(ranges->items[i], '@') ? "...@..." : ranges->items[i]);
    policy->allowed_count = ranges->count;
    return true;
}

static bool init_defaults(struct target *target, const struct webhook_settings *settings,
                          const char *data_folder, struct error *err)
{
    target->signer = &target->own_signer;
    target->timeout_ms = rounded_up_to_ms(settings->timeout_us);
    target->concurrency = (uint32_t)settings->concurrency;
    if (!init_policy(&target->policy, &settings->allow, err))
        return false;
    if (settings->secret_file)
        return secret_file_read(settings->secret_file, &target->own_signer, err);
    return !data_folder || secret_file_read_default(data_folder, &target->own_signer, err);
}

static bool init_endpoint(struct target *target, const struct endpoint_settings *settings,
                          struct target *defaults, struct error *err)
{
    bool has_secrets = settings->secrets.count > 0 || settings->secret_file;
    target->name = text_of(g_strdup(settings->name));
    target->url = g_strdup(settings->url);
    target->defaults = target_acquire(defaults);
    target->signer = has_secrets ? &target->own_signer : defaults->signer;
    target->timeout_ms =
        settings->timeout_us ? rounded_up_to_ms(settings->timeout_us) : defaults->timeout_ms;
    target->concurrency =
        settings->concurrency ? (uint32_t)settings->concurrency : defaults->concurrency;
    target->queues = copy_of(&settings->queues);

    char origin[ORIGIN_BYTES_MAX];
    if (!url_check(text_of(settings->url), NULL, origin, err) ||
        !init_headers(target, settings, err))
        return false;
    for (size_t i = 0; i < settings->secrets.count; i++)
        if (!signer_add(&target->own_signer, text_of(settings->secrets.items[i]), "secret", err))
            return false;
    return !settings->secret_file ||
           secret_file_read(settings->secret_file, &target->own_signer, err);
}

static void clear(void *context)
{
    struct target *target = context;
    g_free((char *)target->name.data);
    g_free(target->url);
    free(target->policy.allowed);
    g_clear_pointer(&target->defaults, target_release);
    signer_deinit(&target->own_signer);
    g_free((char *)target->headers.data);
    g_strfreev(target->allowed_headers);
    g_strfreev(target->queues);
    g_clear_pointer(&target->trust, trust_release);
}

struct target *target_acquire(struct target *target)
{
    return g_atomic_rc_box_acquire(target);
}

void target_release(void *target)
{
    g_atomic_rc_box_release_full(target, clear);
}

bool target_lists_queue(const struct target *target, struct text queue)
{
    for (GStrv pattern = target->queues; pattern && *pattern; pattern++) {
        struct text name = {*pattern, strcspn(*pattern, "*")};
        if ((*pattern)[name.size] ? text_starts_with(queue, name) : text_equal(queue, name))
            return true;
    }
    return false;
}

bool target_allows_header(const struct target *target, struct text name)
{
    if (!target->url)
        return true;
    for (GStrv allowed = target->allowed_headers; *allowed; allowed++)
        if (text_equal_nocase(name, text_of(*allowed)))
            return true;
    struct header own;
    return header_is_trace(name) && !header_find(target->headers, name, &own);
}

/* Adds a target that has nothing yet but its trust. NULL on failure. */
static struct target *add_target(struct targets *targets, const struct targets *previous,
                                 const char *ca_file, struct error *err)
{
    struct target *target = g_atomic_rc_box_new0(struct target);
    target->number = targets->items->len;
    g_ptr_array_add(targets->items, target);
    target->trust =
        trust_acquire(targets->trusts, previous ? previous->trusts : NULL, ca_file, err);
    return target->trust ? target : NULL;
}

static bool add_targets(struct targets *targets, const struct webhook_settings *settings,
                        const char *data_folder, const struct targets *previous, struct error *err)
{
    struct target *defaults = add_target(targets, previous, settings->ca_file, err);
    if (!defaults || !init_defaults(defaults, settings, data_folder, err))
        return false;
    for (size_t i = 0; i < settings->endpoint_count; i++) {
        const struct endpoint_settings *endpoint = &settings->endpoints[i];
        struct error cause;
        struct target *target = add_target(
            targets, previous, endpoint->ca_file ? endpoint->ca_file : settings->ca_file, &cause);
        if (!target || !init_endpoint(target, endpoint, defaults, &cause))
            return error_set(err, cause.code, "[endpoint %s]: %s", endpoint->name, cause.message);
    }
    return true;
}

struct targets *targets_create(const struct webhook_settings *settings, const char *data_folder,
                               const struct targets *previous, struct error *err)
{
    struct targets *targets = g_new(struct targets, 1);
    *targets = (struct targets){g_ptr_array_new_with_free_func(target_release), trusts_create()};
    if (add_targets(targets, settings, data_folder, previous, err))
        return targets;
    targets_destroy(targets);
    return NULL;
}

void targets_destroy(struct targets *targets)
{
    if (!targets)
        return;
    g_ptr_array_unref(targets->items);
    g_hash_table_unref(targets->trusts);
    g_free(targets);
}

struct target *targets_find(const struct targets *targets, struct text name)
{
    for (size_t i = 0; i < targets->items->len; i++) {
        struct target *target = targets->items->pdata[i];
        if (text_equal(target->name, name))
            return target;
    }
    return NULL;
}
