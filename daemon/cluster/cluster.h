#pragma once

#include "daemon/net/network.h"
#include "daemon/service/service.h"
#include "daemon/service/setup.h"

/* While the database is away, both calls wait for it and run the loop; breaking that fails them. */

/* Make or upgrade the tables, and put the cluster's webhook secret in the data folder.
 * Call it before the webhook pool is made. */
bool cluster_prepare(const struct options *options, struct event_base *base, struct error *err);

/* This node's part of the cluster in `options->postgres`. NULL, with the cause, on failure. */
struct service *cluster_create(const struct service_setup *setup, const struct network *network,
                               struct error *err);
