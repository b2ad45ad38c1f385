#pragma once

/* The load generator's PUTs through TLS. */

#include "client/load/load.h"

/* As load_send, with the handshakes left out of the time. The server is not verified. */
bool tunnel_put(struct load_target *target, const struct load_plan *plan, struct load_rate *rate);
