#pragma once

#include "daemon/http/exchange.h"

struct http_route {
    const char *path;
    bool has_body, needs_token; /* any other body is dropped */
    /* Once the whole request has come. It responds, or starts a call that will. */
    void (*serve)(struct exchange *exchange);
    /* May be NULL. After each piece of the body: false refuses the request at once. */
    bool (*check_body)(struct exchange *exchange, struct error *err);
};

/* Decide from the headers alone. NULL, after responding, if the request is refused. */
const struct http_route *routes_admit(struct exchange *exchange);
