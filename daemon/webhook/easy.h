#pragma once

/* A libcurl easy handle that makes one call after another. */

#include "daemon/webhook/answer.h"
#include "daemon/webhook/cache.h"
#include "daemon/webhook/headers.h"
#include "daemon/webhook/poller.h"

struct easy {
    struct list in_multi;
    CURL *curl; /* whose CURLINFO_PRIVATE is this */
    struct poller *poller;
    struct transfer *transfer;  /* NULL while it is idle */
    struct cache_entry *cached; /* for its transfer */
    struct headers headers;
    struct answer answer;
    struct progress {
        bool has_dialled;  /* a new connection, at an address that the policy permits */
        bool has_started;  /* its request */
        bool was_repeated; /* libcurl has tried to start the request again */
        bool was_refused;  /* by us, for the cause in `err` */
    } progress;
    struct error err;
    char curl_error[CURL_ERROR_SIZE];
};

/* NULL when memory has run out. */
struct easy *easy_create(struct poller *poller);

/* Destroys its transfer too. */
void easy_destroy(struct easy *easy);

/* Take the transfer, and make the handle ready. If that fails, finish with CURLE_FAILED_INIT. */
bool easy_prepare(struct easy *easy, struct transfer *transfer, struct cache_entry *cached);

/* Whether a kept connection broke before any answer, as one does that its server has just closed.
 */
bool easy_found_stale_connection(const struct easy *easy, CURLcode result);

/* Set the transfer's outcome. */
void easy_judge(struct easy *easy, CURLcode result);
