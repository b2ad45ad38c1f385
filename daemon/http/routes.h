#pragma once

#include "daemon/http/exchange.h"

struct http_route {
    const char *path;
    bool is_post, needs_token; /* only a POST's body is kept */
    /* Once the whole request has come. It responds, or starts a call that will. */
    void (*serve)(struct exchange *exchange);
};

/* Decide from the headers alone. NULL, after responding, if the request is refused. */
const struct http_route *routes_admit(struct exchange *exchange);
