#pragma once

/* Jobs and settings as JSON. */

#include "daemon/engine/delivery/webhooks.h"
#include "daemon/engine/state/job.h"

enum view_kind {
    VIEW_LIST,
    VIEW_GET,  /* with the payload */
    VIEW_DUMP, /* with all that RESTORE needs, credentials too */
};

/* A job with its stored parts, until the journal is next used. */
struct view {
    enum view_kind kind;
    uint32_t rights; /* of who asks */
    job_handle job;
    struct decoded body;
    struct text error;
    char error_room[ERROR_TEXT_BYTES_MAX];
};

/* A URL's path and query often hold a secret, so only the `webhook` right shows them. A dump is
 * whole or refused. */
bool may_dump_url(const struct request *request, struct text url, struct error *err);

enum retrieval view_read(struct state *state, const struct request *request, job_handle job,
                         enum view_kind kind, struct view *view, struct error *err);

/* Its members but the payload, into an object that is open. */
void describe_job(const struct webhooks *webhooks, const struct view *view, struct buffer *out);
/* A whole object. */
void describe_settings(struct state *state, const struct request *request,
                       const struct settings *settings, enum view_kind kind, struct buffer *out);
