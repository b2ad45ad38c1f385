#pragma once

/* The clients' side of a node, and the backend of their sessions. It sends each request to the
 * owner of its shard, which may be this node, and gives the results back in order. */

#include "daemon/cluster/router/downstream.h"

/* Of a zeroed router, which must not move. Destroy its sessions before it goes. */
void router_init(struct router *router, const struct router_setup *setup);

struct link_user router_link_user(struct router *router);

/* The status has changed. */
void router_follow_membership(struct router *router);

/* A slice of work. True if there is more to do now. */
bool router_run(struct router *router, int64_t now_us);
/* The uptime by which to run again; LONG_AGO for at once. */
int64_t router_next_uptime(const struct router *router);

/* Each session gets no more jobs, and finishes once it holds none and has been answered. */
void router_stop(struct router *router);
