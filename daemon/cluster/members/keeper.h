#pragma once

/* The thread that keeps this node in the cluster. It beats, reads the census and the clock, and
 * evicts a node whose beat it has seen stand still for a whole lease, which frees that node's
 * shards. A node serves for only two thirds of a lease after it sent a beat that was confirmed. So
 * leases rest on the rate of each machine's own steady clock, and on no time of day. */

#include "daemon/cluster/members/census.h"

struct keeper;

struct keeper_setup {
    const char *conninfo, *address;
    int64_t lease_us;
    size_t shard_count;
    bool takes_shards;
    int news_fd; /* an eventfd, signalled with each new standing */
};

struct standing {
    uint64_t version;
    int64_t node; /* our id; a new one after an eviction */
    int64_t serves_until_us;
    bool is_away; /* the database does not answer */
    bool has_resigned;
    struct cluster_clock clock;
    struct census *census;
};

static inline bool standing_holds(const struct standing *standing, int64_t uptime_us)
{
    return uptime_us < standing->serves_until_us;
}

/* Returns once the node has joined. NULL on failure. */
struct keeper *keeper_create(const struct keeper_setup *setup, struct refusal *refusal);
/* Resigns, if it has not yet. */
void keeper_destroy(struct keeper *keeper);

/* Bring a copy, zeroed at first, up to date. True if it changed. Release its census at the end. */
bool keeper_update(struct keeper *keeper, struct standing *standing);

/* For the next beat, after each update; with no reports the beats stop. Takes the string over. */
void keeper_report(struct keeper *keeper, char *figures);
/* Read the census again now. From any thread. */
void keeper_wake(struct keeper *keeper);
/* Ask the others to take our shards. */
void keeper_retire(struct keeper *keeper);
/* Leave the cluster. No shard may be served any more. */
void keeper_resign(struct keeper *keeper);
