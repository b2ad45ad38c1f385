#pragma once

/* The thread that keeps this node in the cluster. It beats, reads the membership and the clock, and
 * evicts a node whose beat it has seen stand still for a whole lease, which frees that node's
 * shards. A node serves for only two thirds of a lease after it sent a beat that was confirmed. So
 * leases rest on the rate of each machine's own steady clock, and on no time of day. */

#include "daemon/cluster/members/membership.h"

struct heartbeat;

struct heartbeat_setup {
    struct database_target *database;
    const char *address;
    int64_t lease_us;
    size_t shard_count;
    bool takes_shards;
    int notify_fd; /* an eventfd, signalled with each new status */
};

struct node_status {
    uint64_t version;
    int64_t node; /* our id; a new one after an eviction */
    int64_t serves_until_us;
    bool is_away; /* the database does not answer */
    bool has_resigned;
    struct cluster_clock clock;
    struct membership *membership;
};

static inline bool node_status_has_lease(const struct node_status *status, int64_t uptime_us)
{
    return uptime_us < status->serves_until_us;
}

/* Returns once the node has joined. NULL on failure. */
struct heartbeat *heartbeat_create(const struct heartbeat_setup *setup, struct error *err);
/* Resigns, if it has not yet. */
void heartbeat_destroy(struct heartbeat *heartbeat);

/* Bring a copy, zeroed at first, up to date. True if it changed. Release its membership at the end.
 */
bool heartbeat_update(struct heartbeat *heartbeat, struct node_status *status);

/* For the next beat, after each update; with no reports the beats stop. Takes the string over. */
void heartbeat_report(struct heartbeat *heartbeat, char *stats);
/* Read the membership again now. From any thread. */
void heartbeat_wake(struct heartbeat *heartbeat);
/* Ask the others to take our shards. */
void heartbeat_retire(struct heartbeat *heartbeat);
/* Leave the cluster. No shard may be served any more. */
void heartbeat_resign(struct heartbeat *heartbeat);
