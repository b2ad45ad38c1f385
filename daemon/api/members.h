#pragma once

/* Makes a request from the members of a JSON object, or from the parameters of a query. Its texts
 * are decoded where they were sent, and borrowed from there. */

#include "daemon/api/json_reader.h"
#include "daemon/api/path.h"

/* What the members are added to. */
struct api_context {
    const struct operation *operation;
    struct api_path path;
    struct text default_id; /* for a new job that has none; may be empty */
    size_t payload_bytes_max;
};

/* From the reader's next value, which it passes whatever the outcome. With none, as from {}. */
bool request_from_json(const struct api_context *context, struct json_reader *reader,
                       struct request *request, struct error *err);

/* The query's text must be writable. */
bool request_from_query(const struct api_context *context, struct text query,
                        struct request *request, struct error *err);
