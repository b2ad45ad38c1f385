#pragma once

/* Who may make a request. Each check answers the request when it returns false. */

#include "daemon/http/http.h"
#include "daemon/http/peers.h"

/* A page whose own name has been pointed at this machine sends that name as the Host. */
bool guard_host(struct peer *peer, struct string_list hosts);

/* A browser says which site's page made the request. Other clients say nothing, and pass. */
bool guard_site(struct peer *peer);

/* Admit the request's bearer token, if there is one or the daemon needs one. */
bool guard_token(struct peer *peer, struct gate *gate);
