#pragma once

#include "daemon/http/http.h"
#include "daemon/http/peers.h"

/* Answer the peer's request, now or once the service has replied. */
void routes_serve(const struct http_setup *setup, struct peer *peer);
