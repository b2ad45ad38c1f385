#pragma once

/* Jobs and settings as JSON. */

#include "daemon/engine/changes.h"
#include "daemon/engine/client.h"

#include <jansson.h>

enum view_kind {
    VIEW_LIST,
    VIEW_GET,  /* with the payload */
    VIEW_DUMP, /* with all that RESTORE needs, credentials too */
};

/* A job with its stored parts, until the journal is next used. */
struct view {
    enum view_kind kind;
    bool shows_urls; /* beyond their origins */
    job_handle job;
    struct decoded body;
    struct text error;
    char error_room[ERROR_TEXT_BYTES_MAX];
};

/* A URL's path and query often hold a secret, so only the `webhook` right shows them. A dump is
 * whole or refused. */
bool may_dump_route(const struct session *session, struct route route, struct refusal *refusal);

enum retrieval view_read(const struct session *session, job_handle job, enum view_kind kind,
                         struct view *view, struct refusal *refusal);

/* These give NULL when memory runs out. The payload is left to page_add_job. */
json_t *describe_job(struct engine *engine, const struct view *view);
json_t *describe_settings(const struct session *session, const struct settings *settings,
                          enum view_kind kind);

/* These take the value over. A NULL one fails the buffer. */
void buffer_add_json(struct buffer *out, json_t *value);
enum step answer_json(struct session *session, json_t *value);
