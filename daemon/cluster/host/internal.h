#pragma once

#include "daemon/cluster/host/host.h"

struct shard {
    struct host *host;
    uint32_t number;
    struct replica *replica;
    struct engine *engine; /* NULL unless we serve it */
    struct claim claim;
    /* To leave, it first serves on with no new deliveries, and then takes no more commands. */
    bool is_draining, is_leaving;
    int64_t draining_since_us, leaving_since_us;
    struct list seats;
    struct list stirred_seats, borrowing_seats;
};

struct host {
    const struct service_setup *service;
    const struct node_status *status;
    struct writer *writer;
    enum parting parting;

    int64_t now_us;         /* our uptime */
    struct reading reading; /* the cluster's time then */
    uint32_t era;
    bool has_lease;

    size_t shard_count;
    struct shard *shards, *shards_end;
};

/* seat.c */

/* Carry bytes to and from the sessions that have any. */
void seats_attend(struct shard *shard);
/* Give back the slots that were lent to no use. */
void seats_return_slots(struct shard *shard, bool is_busy);
/* Close seats with no word on their commands: all, or those whose client does not read. */
void seats_cut(struct shard *shard, bool only_clogged);
