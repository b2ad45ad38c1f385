#pragma once

#include "daemon/cluster/host/host.h"
#include "daemon/session/instance.h"
#include "daemon/session/notifier.h"

struct shard {
    struct host *host;
    uint32_t number;
    struct replica *replica;
    struct instance instance; /* has no engine unless we serve it */
    struct claim claim;
    struct notifier notifier;
    /* To leave, it first serves on with no new deliveries, and then takes no more commands. */
    bool is_draining, is_leaving;
    int64_t draining_since_us, leaving_since_us;
    struct list remotes;
    struct list changed_remotes, borrowing_remotes;
};

struct host {
    const struct service_setup *service;
    const struct node_status *status;
    struct writer *writer;
    struct sessions *router_sessions;
    enum giving_up giving_up;

    int64_t now_us;         /* our uptime */
    struct reading reading; /* the cluster's time then */
    uint32_t era;
    bool has_lease;

    struct stats past_counters; /* of the shards that have left */

    size_t shard_count;
    struct shard *shards, *shards_end;
};

/* remote.c */

/* Carry bytes to and from the sessions that have any. */
void remotes_move_bytes(struct shard *shard);
/* Give back the slots that were lent to no use. */
void remotes_return_slots(struct shard *shard, bool is_busy);
/* Close remote sessions with no word on their commands: all, or those whose client does not read.
 */
void remotes_close(struct shard *shard, bool only_clogged);
