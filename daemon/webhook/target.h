#pragma once

/* Where calls go and how they are made: the settings, checked and made ready for use. A target
 * never changes, so every thread may read it. A reload makes new ones, and a call under way keeps
 * a reference to its own. */

#include "daemon/webhook/address.h"
#include "daemon/webhook/settings.h"
#include "daemon/webhook/signer.h"
#include "daemon/webhook/trust.h"

#include <curl/curl.h>

/* A named endpoint, or the default target, which serves all URLs that clients give. */
struct target {
    struct text name;             /* empty for the default target */
    char *url;                    /* NULL for it */
    struct address_policy policy; /* only for it; endpoints are trusted */
    struct target *defaults;      /* an endpoint's reference to it */
    size_t number;                /* its place among the targets */
    const struct signer *signer;  /* its own, or the default target's */
    struct signer own_signer;
    struct text headers; /* its own, as in protocol/headers.h */
    GStrv allowed_headers;
    GStrv queues; /* names, and prefixes that end in `*` */
    struct trust *trust;
    long timeout_ms;
    uint32_t concurrency;
};

struct target *target_acquire(struct target *target);
void target_release(void *target);

bool target_lists_queue(const struct target *target, struct text queue);
/* Whether a job's header of this name is sent. */
bool target_allows_header(const struct target *target, struct text name);

struct targets {
    GPtrArray *items; /* the default target first */
    GHashTable *trusts;
};

/* `previous`, which may be NULL, lends the CA files that it has parsed. With no `data_folder` the
 * settings are only checked: nothing is written, and nothing can be signed. NULL on failure. */
struct targets *targets_create(const struct webhook_settings *settings, const char *data_folder,
                               const struct targets *previous, struct error *err);
/* Takes NULL. */
void targets_destroy(struct targets *targets);

/* NULL for a name that the config does not have. */
struct target *targets_find(const struct targets *targets, struct text name);
