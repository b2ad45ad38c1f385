#pragma once

/* Sends each request where its command's row says. */

#include "daemon/cluster/router/downstream.h"

enum step dispatch(struct downstream *downstream, const struct request *request);
/* As client_interrupt. */
void dispatch_interrupt(struct downstream *downstream);
