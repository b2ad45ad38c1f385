#pragma once

#include "daemon/http/dialog.h"

/* POST /command: run the one command in the body, and give its reply as JSON. */
void command_serve(const struct visit *visit);
