#pragma once

#include "tests/support/child.h"
#include "tests/support/wire.h"

#include <stdio.h>

#define SECRET_A "whsec_QUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUE="
#define SECRET_B "whsec_+/+/QkJCQkJCQkJCQkJCQkJCQkJCQkJC"

/* Web servers on 127.0.0.1. A path lists the answers to its requests in turn, and the last repeats:
 *
 *     /500,204                    these statuses
 *     /503?body=x&retry-after=1   with this body, and any headers
 *     /hold                       204, but only after receiver_release
 *     /reset, /garbage            a reset connection; an answer that is not HTTP
 *     /holdreset                  a reset connection, but only after receiver_release
 *     /headers-200                that status and 5,000 headers, but no end to them
 *     /endless-200                that status, and a body with no end
 *     /cookies                    400, with the cookie "a" and the X-Phrase header
 *     /echo                       400, with the Authorization header and the first secret
 */
struct receiver {
    struct child child;
    int http, https, http2; /* the ports */
    const char *ca_file;    /* their certificate, which is for 127.0.0.1 only */
    FILE *log;
    json_t *request;
    long request_count; /* taken so far */
};

/* Requests are checked against each of `secrets` with the reference verifier. */
void receiver_start(struct receiver *receiver, const char *const *secrets);
void receiver_release(struct receiver *receiver);

/* The test fails if a request came that was not taken. */
void receiver_stop(struct receiver *receiver);

/* The next request, valid until the one after it: its headers, and method, path, version, port (the
 * sender's), at_ms, body (base64) and verified (a "y" or "n" for each secret). */
const json_t *receiver_next(struct receiver *receiver);

/* The next request, or NULL if none has come. */
const json_t *receiver_poll(struct receiver *receiver);

#define require_member(object, name, pattern)                                                      \
    do {                                                                                           \
        const char *member = member_string(object, name);                                          \
        require_match(member, pattern);                                                            \
    } while (false)
