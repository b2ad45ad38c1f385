#pragma once

/* What a kind of server must supply to be put under load. A dialect reports a wrong answer with
 * load_unexpected, and leaves an incomplete one in the link's input. */

#include "client/load/driver.h"
#include "client/load/jobs.h"

struct load_consumer {
    struct load_link link;
    const struct load_plan *plan;
    struct load_receipts *receipts;
    uint64_t asked;       /* the dialect's own: requests for jobs that are under way */
    int64_t ask_at_us;    /* the dialect's own: when to poll next */
    uint64_t unconfirmed; /* commands that must be answered before the work counts as done */
};

struct load_dialect {
    /* Optional: begin a connection that will send. */
    void (*open)(struct load_link *link, const struct load_plan *plan);
    void (*request)(struct load_link *link, enum load_action action, const struct load_job *job);
    /* True once the whole answer to that request has been taken, and was right. */
    bool (*reply)(struct load_link *link, enum load_action action, const struct load_job *job);

    void (*subscribe)(struct load_consumer *consumer);
    /* Give each job that has come to load_accept, acknowledge it, and ask for more. */
    void (*consume)(struct load_consumer *consumer);

    bool takes_only_delays; /* so a job is due a fixed time after it is sent */
};

/* Check a delivery and count it. `id` is empty where the server has no ids of the caller's. */
bool load_accept(struct load_consumer *consumer, struct text id, struct text payload);

/* Claim one of the jobs that no consumer has asked for yet. False when none is left. */
bool load_claim(struct load_consumer *consumer);
