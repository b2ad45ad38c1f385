#pragma once

#include "daemon/http/exchange.h"
#include "daemon/service/front_end.h"

/* Turns a connection's bytes into HTTP requests, one at a time. Borrows the setup, which may be
 * changed at any time. */
struct front_end http_front_end(struct http_setup *setup);
