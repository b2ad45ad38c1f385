#pragma once

/* What a node can tell from the last membership, with neither the database nor another node. */

#include "daemon/cluster/router/downstream.h"

/* This node's. */
struct node_stats report_own_stats(const struct router *router);
/* Set those of the daemon's figures that belong to nodes, and not to shards. */
void report_node_stats(const struct router *router, struct stats *stats);
/* CLUSTER's document. */
void report_cluster(const struct router *router, struct buffer *out);

static inline bool router_has_database(const struct router *router)
{
    const struct node_status *status = router->setup.status;
    return !status->is_away && node_status_has_lease(status, router->now_us);
}
