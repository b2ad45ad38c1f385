#pragma once

#include "tests/cluster/postgres.h"
#include "tests/support/delayqd.h"
#include "tests/support/wire.h"

enum { RIG_NODES_MAX = 8 };

/* A cluster of sanitized daemons, with its own PostgreSQL:
 *
 *     struct rig rig = {.postgres.has_standby = true, .arguments = STRINGS("--shards", "4")};
 *     rig_start(&rig, 3);
 *     delayqd_kill(&rig.nodes[rig_owner_of(&rig, "orders")]);
 *     ...
 *     rig_stop(&rig);
 *
 * A node is a `struct delayqd`, and is stopped, killed and started again as any other. To give one
 * `variables`, or `own_arguments` such as a --postgres or a --cluster-advertise that leads through
 * a relay, set them before it is first started. */
struct rig {
    struct postgres postgres;
    const char *const *arguments; /* for every node */
    const char *const *own_arguments[RIG_NODES_MAX];
    const char *token; /* if the nodes need one */
    struct delayqd nodes[RIG_NODES_MAX];
};

/* Starts the database, unless it runs already, and the first `count` nodes; then settles. */
void rig_start(struct rig *rig, int count);
/* Returns once it is listening. */
void rig_start_node(struct rig *rig, int node);
/* Stops the nodes that run, which must exit cleanly, and then the database. */
void rig_stop(struct rig *rig);

/* Wait until each running node sees just those nodes, with every shard served where it belongs. */
void rig_settle(struct rig *rig);

/* A running node: the one that owns the queue, which it must, and one that does not. */
int rig_owner_of(struct rig *rig, const char *queue);
int rig_other_than(const struct rig *rig, int node);

/* The name of a queue that starts with `prefix` and that this node owns now. */
const char *rig_queue_on(struct rig *rig, int node, const char *prefix);

/* A node ends at once, with status 1 and a message that matches and shows no "hunter" password. */
void rig_expect_refusal(const char *conninfo, const char *data, const char *pattern);

void rig_await_log(const struct delayqd *node, const char *pattern);

/* Start a node with one shard, without waiting for it to listen. */
struct child rig_spawn(const char *conninfo, int port);
