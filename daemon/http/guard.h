#pragma once

/* Who may make a request. Each check responds when it returns false. */

#include "daemon/http/exchange.h"

/* Against DNS rebinding: a page whose name now leads to this machine sends that name as Host. */
bool guard_host(struct exchange *exchange);

/* A browser says which site's page made the request. Other clients say nothing, and pass. */
bool guard_site(struct exchange *exchange);

/* Admit the request's bearer token, if there is one or the daemon needs one. */
bool guard_token(struct exchange *exchange);
