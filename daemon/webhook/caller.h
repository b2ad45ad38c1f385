#pragma once

/* A libcurl easy handle, set up once for a target, that makes one call after another. */

#include "daemon/webhook/answer.h"
#include "daemon/webhook/headers.h"
#include "daemon/webhook/poller.h"

struct caller {
    struct caller *next, *next_idle; /* for its lane */
    CURL *easy;                      /* whose CURLINFO_PRIVATE is the caller */
    struct poller *poller;
    struct transfer *transfer; /* NULL while it is idle */
    struct headers headers;
    struct answer answer;
    bool was_denied, was_permitted; /* by the address policy, for some address of this call */
    struct refusal denial;
    char curl_error[CURL_ERROR_SIZE];
};

/* NULL when memory has run out. */
struct caller *caller_create(const struct target *target, struct poller *poller);

/* Destroys its transfer too. */
void caller_destroy(struct caller *caller);

/* Take the transfer, and make the handle ready. If it cannot start, finish with CURLE_FAILED_INIT.
 */
bool caller_prepare(struct caller *caller, struct transfer *transfer);

/* Give the transfer back, with its outcome. */
struct transfer *caller_finish(struct caller *caller, CURLcode result);
