#pragma once

/* An engine with its sessions: all of a single daemon's queues, or one shard of a cluster. */

#include "daemon/engine/engine.h"
#include "daemon/session/sessions.h"

struct instance {
    struct engine *engine;
    struct sessions sessions;
};

/* Starts the engine, which stays the caller's. Destroy the sessions before it. */
void instance_start(struct instance *instance, struct engine *engine, struct reading reading);

/* Do a slice of every kind of work. True if more can be done now. */
bool instance_run(struct instance *instance, struct reading reading);

/* As the engine's, with the sessions. */
bool instance_has_work(struct instance *instance);
int64_t instance_next_uptime(struct instance *instance);
void instance_stop(struct instance *instance);
void instance_cut_off(struct instance *instance);

/* Whether no delivery is under way, and nothing waits for a sync. */
bool instance_is_at_rest(const struct instance *instance);
