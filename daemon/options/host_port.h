#pragma once

#include "protocol/text.h"

/* Split HOST:PORT, or [IPV6]:PORT. Only the form is checked: no name is looked up. */
bool host_port_split(struct text address, struct text *host, struct text *port);

bool is_host_port(struct text address);
