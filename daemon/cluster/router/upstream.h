#pragma once

/* An upstream is one client's dealings with one shard. It keeps each request until it has the
 * result, and outlives the shard's owners: see upstream_lose_owner. */

#include "daemon/cluster/router/downstream.h"
#include "daemon/cluster/router/standing_subs.h"

struct upstream {
    struct downstream *downstream;
    uint32_t shard;
    struct list in_changed, in_blocked, in_unowned;
    struct standing_subs subscriptions;

    struct link *link; /* NULL while it has no stream to an owner */
    uint64_t stream;
    size_t untaken;     /* of the stream's window */
    size_t renewals;    /* results still to come for the SUBs that opened the stream */
    int64_t unowned_us; /* since when its first request has found no owner; else 0 */

    /* These hold the messages of daemon/session/binary.h. */
    struct buffer requests; /* that have no result yet */
    size_t sent;            /* of those bytes, on this stream */
    struct buffer arriving; /* the start of a result or a job */
    struct buffer inbox;    /* results that wait for their turn, and the jobs behind them */
    bool is_in_doubt;       /* nobody knows what became of the request after those */

    /* credits.c's own. */
    enum credit credit; /* as its owner was last told */
    struct list in_isolating;

    /* tags.c's own, while it splits a request or joins the results. */
    struct list in_parts;
    struct buffer words;
    struct text unknown_tags;
};

/* Stands for a tag whose lease ended with an earlier owner. No lease has it. */
#define NO_TAG TEXT("0")

struct upstream *upstream_for(struct downstream *downstream, uint32_t shard);
void upstream_destroy(struct upstream *upstream, enum departure departure);

/* One result will come for it, unless the upstream falls into doubt. */
void upstream_send(struct upstream *upstream, const struct request *request);
void upstream_tell(const struct upstream *upstream, enum frame_kind kind, uint64_t number,
                   struct text body);
void upstream_wake(struct upstream *upstream);
/* Find the owner if need be, and send what waits. */
void upstream_run(struct upstream *upstream);

/* A job goes to the client at once, unless a result that came before it waits for its turn. */
void upstream_receive(struct upstream *upstream, struct text bytes);
/* Its subscriptions go to the next owner, with the requests that are known not to have changed
 * anything. If one may have, the client's connection is closed in place of that reply. */
void upstream_lose_owner(struct upstream *upstream, bool nothing_ran);

/* The result whose turn it is. False if it has yet to come; if it never will, this aborts. */
bool upstream_peek_result(struct upstream *upstream, struct result *result);
/* Drop it, and let out the jobs behind it. */
void upstream_drop_result(struct upstream *upstream);

uint32_t shard_of(struct text queue, size_t shard_count);
