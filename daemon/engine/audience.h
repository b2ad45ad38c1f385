#pragma once

/* An audience is the subscribers to one queue's name, or to one prefix. */

#include "daemon/engine/client.h"
#include "daemon/engine/outlet.h"

/* One session's SUB. It outlives its UNSUB while it holds jobs. */
struct subscription {
    struct name name; /* as in the SUB, `*` and all */
    struct session *session;
    struct audience *audience; /* NULL after UNSUB */
    struct list in_open;       /* in its audience's list while it can take a job */
    uint32_t held, prefetch;
    uint32_t run; /* jobs that it has had in its present turn */
    int64_t lease_us;
    enum ack_mode ack;
};

void audiences_offer(struct engine *engine, struct lane *lane);

/* Those who would get the queue's jobs. */
uint32_t audiences_count(const struct engine *engine, const struct queue *queue);

void subscription_free_slot(struct subscription *subscription);
void audiences_unclog(struct session *session);
/* The session has come to hold no job. */
void audiences_note_idle(struct session *session);
/* End all of a session's subscriptions. */
void audiences_leave(struct session *session);
