#pragma once

/* The thread that vacuums delayq_log as its segments are deleted, so that their space is used again
 * at once. Autovacuum comes once a minute at best, and is throttled. */

#include "daemon/cluster/members/heartbeat.h"

struct vacuum;

struct vacuum *vacuum_create(struct database_target *database);
void vacuum_destroy(struct vacuum *vacuum);

/* With each new status. Only the oldest node vacuums. */
void vacuum_follow_status(struct vacuum *vacuum, const struct node_status *status);
