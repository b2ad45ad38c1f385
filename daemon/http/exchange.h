#pragma once

#include "daemon/api/json_check.h"
#include "daemon/api/members.h"
#include "daemon/http/request.h"
#include "daemon/options/options.h"
#include "daemon/service/service.h"

#include <event2/event.h>

struct http_setup {
    struct event_base *base;
    /* Both are NULL during the start, when only what needs no token is answered. */
    const struct service *service;
    struct sessions *sessions;
    size_t payload_bytes_max;
    /* Names by which it may be reached, besides localhost and any IP address. Borrowed. */
    struct string_list hosts;
    bool is_stopping, has_stopped;
};

/* A connection's request at hand and the response to it: all that a handler needs. */
struct exchange {
    const struct http_setup *setup;
    struct http_request request;
    struct gate gate;
    struct api_context api; /* of a request to the JSON API */
    struct json_check json;
    struct buffer body; /* of the response, while that is being made */
    struct buffer output;
    const char *header; /* one more for the next response, with its line end; may be NULL */
    bool closes;        /* the connection takes no further request */
    struct call *call;  /* while its commands run */
    void (*call_advanced)(struct exchange *exchange); /* or ended; it may close the connection */
};
