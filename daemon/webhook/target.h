#pragma once

/* Where calls go and how they are made: the settings, checked and made ready for use. Once made,
 * targets never change, so every thread may read them. */

#include "daemon/webhook/address.h"
#include "daemon/webhook/settings.h"
#include "daemon/webhook/signer.h"

#include <curl/curl.h>
#include <glib.h>

/* A named endpoint, or all URLs from the wire together. */
struct target {
    struct text name;                    /* empty for URLs from the wire */
    const char *url;                     /* NULL for them */
    const struct address_policy *policy; /* NULL for an endpoint, which is trusted */
    const struct signer *signer;         /* its own, or the daemon's */
    struct signer own_signer;
    struct curl_slist *headers;
    const char *type;    /* from a Content-Type among its headers, or NULL */
    const char *ca_file; /* NULL: the system's */
    long timeout_ms;
    uint32_t concurrency;
};

struct targets {
    struct address_policy policy;
    struct target *items; /* URLs from the wire first, then the endpoints */
    size_t count;
    GStringChunk *strings;
};

/* Whatever the result, release `targets` with targets_deinit. It must not be moved. With
 * no `data_folder` the settings are only checked: nothing is written, and nothing can be signed. */
bool targets_init(struct targets *targets, const struct webhook_settings *settings,
                  const char *data_folder, struct refusal *refusal);
void targets_deinit(struct targets *targets);

/* NULL for a name that the config does not have. */
const struct target *targets_find(const struct targets *targets, struct text name);
