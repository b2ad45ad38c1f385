#include "daemon/webhook/target.h"

#include "daemon/webhook/secret_file.h"
#include "daemon/webhook/url.h"
#include "protocol/limits.h"

#include <errno.h>
#include <glib.h>
#include <openssl/err.h>
#include <openssl/x509_vfy.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const reserved_headers[] = {
    "Host:",    "Content-Length:", "Transfer-Encoding:", "Connection:",
    "Upgrade:", "Expect:",         "webhook-",           "delayq-",
};

static bool refuse_for_memory(struct refusal *refusal)
{
    return refuse(refusal, ERROR_FULL, "out of memory");
}

static bool has_name(const char *header, const char *name)
{
    return g_ascii_strncasecmp(header, name, strlen(name)) == 0;
}

static bool append_header(struct target *target, const char *header, struct refusal *refusal)
{
    struct curl_slist *headers = curl_slist_append(target->headers, header);
    if (!headers)
        return refuse_for_memory(refusal);
    target->headers = headers;
    return true;
}

/* A refusal shows no value, which may be a token. */
static bool add_header(struct target *target, const char *header, struct refusal *refusal)
{
    int name_size = (int)strspn(header, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~");
    if (name_size == 0 || header[name_size] != ':')
        return refuse(refusal, ERROR_SYNTAX,
                      "a header is written Name: value, with no quotes and no space in the name");
    for (size_t i = 0; i < G_N_ELEMENTS(reserved_headers); i++)
        if (has_name(header, reserved_headers[i]))
            return refuse(refusal, ERROR_DENIED, "the header %.*s is delayqd's to set; remove it",
                          name_size, header);
    const char *value = header + name_size + 1;
    value += strspn(value, " \t");
    for (const char *byte = value; *byte; byte++)
        if (g_ascii_iscntrl(*byte) && *byte != '\t')
            return refuse(refusal, ERROR_SYNTAX, "the header %.*s holds a control character",
                          name_size, header);

    if (has_name(header, "Content-Type:")) {
        target->type = *value ? value : NULL;
        return true;
    }
    if (*value)
        return append_header(target, header, refusal);
    /* libcurl drops "Name:", and sends "Name;" as an empty header. */
    char *empty = g_strdup_printf("%.*s;", name_size, header);
    bool added = append_header(target, empty, refusal);
    g_free(empty);
    return added;
}

static bool check_ca_file(const char *path, struct refusal *refusal)
{
    if (!path)
        return true;
    if (access(path, R_OK) != 0)
        return refuse(refusal, ERROR_IO, "cannot read the CA file %s: %s", path, strerror(errno));
    X509_STORE *store = X509_STORE_new();
    bool loaded = store && X509_STORE_load_file(store, path);
    X509_STORE_free(store);
    ERR_clear_error();
    return loaded || refuse(refusal, ERROR_SYNTAX,
                            "the CA file %s must hold PEM certificates, each of which starts "
                            "with -----BEGIN CERTIFICATE-----",
                            path);
}

static long rounded_up_to_ms(int64_t duration_us)
{
    return (long)((duration_us + US_PER_MS - 1) / US_PER_MS);
}

static bool init_policy(struct address_policy *policy, const struct string_list *ranges,
                        struct refusal *refusal)
{
    policy->allowed = calloc(ranges->count + 1, sizeof *policy->allowed);
    if (!policy->allowed)
        return refuse_for_memory(refusal);
    for (size_t i = 0; i < ranges->count; i++)
        if (!address_range_parse(ranges->items[i], &policy->allowed[i]))
            return refuse(refusal, ERROR_SYNTAX,
                          "webhook-allow takes an address or a range, such as 127.0.0.1, "
                          "10.0.0.0/8 or fd00::/8, not \"%s\"",
                          strchr(ranges->items[i], '@') ? "...@..." : ranges->items[i]);
    policy->allowed_count = ranges->count;
    return true;
}

static bool init_wire(struct target *target, const struct webhook_settings *settings,
                      const char *data_folder, struct refusal *refusal)
{
    target->signer = &target->own_signer;
    target->ca_file = settings->ca_file;
    target->timeout_ms = rounded_up_to_ms(settings->timeout_us);
    target->concurrency = (uint32_t)settings->concurrency;
    if (!check_ca_file(settings->ca_file, refusal))
        return false;
    if (settings->secret_file)
        return secret_file_read(settings->secret_file, &target->own_signer, refusal);
    return !data_folder || secret_file_read_default(data_folder, &target->own_signer, refusal);
}

static bool init_endpoint(struct target *target, const struct endpoint_settings *settings,
                          const struct target *wire, struct refusal *refusal)
{
    bool has_secrets = settings->secrets.count > 0 || settings->secret_file;
    *target = (struct target){
        .name = text_of(settings->name),
        .url = settings->url,
        .signer = has_secrets ? &target->own_signer : wire->signer,
        .ca_file = settings->ca_file ? settings->ca_file : wire->ca_file,
        .timeout_ms =
            settings->timeout_us ? rounded_up_to_ms(settings->timeout_us) : wire->timeout_ms,
        .concurrency = settings->concurrency ? (uint32_t)settings->concurrency : wire->concurrency,
    };

    char origin[ORIGIN_BYTES_MAX];
    if (!url_check(text_of(settings->url), NULL, origin, refusal) ||
        !check_ca_file(settings->ca_file, refusal))
        return false;
    for (size_t i = 0; i < settings->headers.count; i++)
        if (!add_header(target, settings->headers.items[i], refusal))
            return false;
    for (size_t i = 0; i < settings->secrets.count; i++)
        if (!signer_add(&target->own_signer, text_of(settings->secrets.items[i]), "secret",
                        refusal))
            return false;
    return !settings->secret_file ||
           secret_file_read(settings->secret_file, &target->own_signer, refusal);
}

static const char *keep(struct targets *targets, const char *string)
{
    return string ? g_string_chunk_insert(targets->strings, string) : NULL;
}

/* A target may outlive its settings, by as long as a transfer takes. */
static void keep_strings(struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++) {
        struct target *target = &targets->items[i];
        target->name.data = keep(targets, target->name.data);
        target->url = keep(targets, target->url);
        target->type = keep(targets, target->type);
        target->ca_file = keep(targets, target->ca_file);
    }
}

bool targets_init(struct targets *targets, const struct webhook_settings *settings,
                  const char *data_folder, struct refusal *refusal)
{
    *targets = (struct targets){0};
    targets->items = calloc(1 + settings->endpoint_count, sizeof *targets->items);
    if (!targets->items)
        return refuse_for_memory(refusal);
    targets->count = 1 + settings->endpoint_count;

    struct target *wire = &targets->items[0];
    wire->policy = &targets->policy;
    if (!init_policy(&targets->policy, &settings->allow, refusal) ||
        !init_wire(wire, settings, data_folder, refusal))
        return false;
    for (size_t i = 0; i < settings->endpoint_count; i++) {
        struct refusal cause;
        if (!init_endpoint(&targets->items[1 + i], &settings->endpoints[i], wire, &cause))
            return refuse(refusal, cause.code, "[endpoint %s]: %s", settings->endpoints[i].name,
                          cause.message);
    }
    targets->strings = g_string_chunk_new(ORIGIN_BYTES_MAX);
    keep_strings(targets);
    return true;
}

void targets_deinit(struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++) {
        signer_deinit(&targets->items[i].own_signer);
        curl_slist_free_all(targets->items[i].headers);
    }
    g_clear_pointer(&targets->strings, g_string_chunk_free);
    free(targets->items);
    free(targets->policy.allowed);
    *targets = (struct targets){0};
}

const struct target *targets_find(const struct targets *targets, struct text name)
{
    for (size_t i = 0; i < targets->count; i++)
        if (text_equal(targets->items[i].name, name))
            return &targets->items[i];
    return NULL;
}
