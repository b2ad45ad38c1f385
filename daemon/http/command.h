#pragma once

#include "daemon/http/exchange.h"

/* POST /command: run the one command in the body, and give its reply as JSON. */
void command_serve(struct exchange *exchange);
