#pragma once

/* A consumer is one client's subscriptions and leases. This part decides which subscriptions can
 * take a job now. */

#include "daemon/engine/delivery/outlet.h"

struct consumer {
    struct state *state;
    struct session *session;
    const struct client_calls *calls;
    struct meter *meter; /* may be NULL */
    bool is_waiting;     /* in a command, or woken from that and not run since */

    struct names subscriptions;
    /* Those that have a free slot, but wait for the connection, or for the meter. */
    struct list blocked, metered;
    enum isolation isolation;
    struct timer isolation_timer;

    /* tags.c's own. */
    struct list leases;
    struct tag **buckets;
    size_t lease_count, bucket_count;
    uint64_t last_tag;
    uint64_t held_up_tag; /* up to this one, jobs may have waited behind a lease that ran out */
};

/* The subscriptions to one queue's name, or to one prefix. */
struct subscriber_set {
    struct outlet outlet;
    struct list open; /* those that can take a job, in turn */
    uint32_t count;
    struct queue *queue; /* NULL for a prefix, which has the rest instead */
    struct name prefix;
    struct list in_prefixes;
    /* A new prefix goes through the queues that were there before it. */
    bool is_discovering;
    size_t discovered_size;
    char discovered[QUEUE_NAME_BYTES_MAX];
};

/* One SUB or TAKE. A SUB outlives its UNSUB while it holds jobs. */
struct subscription {
    struct name name; /* as in the SUB, `*` and all */
    struct consumer *consumer;
    struct subscriber_set *set; /* NULL after UNSUB */
    struct list in_open;
    uint32_t held, prefetch;
    uint32_t run; /* jobs that it has had in its present turn */
    int64_t lease_us;
    enum ack_mode ack;
    bool has_meta;
    bool is_busy; /* a TAKE that can have no job just now */
    /* For a TAKE, which has no name and keeps its leases itself; else NULL. */
    void (*take)(struct subscription *subscription, const struct delivery *delivery);
};

bool subscription_has_slot(const struct subscription *subscription);
/* Put it last among those that can take a job, if it can. */
void subscription_line_up(struct subscription *subscription);
/* The same, and have it served if there are jobs. */
void subscription_wake(struct subscription *subscription);
/* One of its leases has ended. It may be freed. */
void subscription_free_slot(struct subscription *subscription);

bool consumer_is_blocked(const struct consumer *consumer);
/* Its connection may take jobs again. */
void consumer_unblock(struct consumer *consumer);
/* Its meter may give credit again. */
void consumer_ask_meter(struct consumer *consumer);
void consumer_set_isolation(struct consumer *consumer, enum isolation isolation);
