#pragma once

/* The paths under /v1/. What they mean is in daemon/api/. */

#include "daemon/http/exchange.h"

/* Find the request's operation. False, after responding, if there is none. */
bool api_admit(struct exchange *exchange);
bool api_check_body(struct exchange *exchange, struct error *err);
void api_serve(struct exchange *exchange);
