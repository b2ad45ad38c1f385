#pragma once

/* Flow control over all of a client's shards. `SUB name*` has one prefetch: a shard that has a job
 * asks for a slot, shards are served in turn, and each gives back the slots that it does not use or
 * whose lease has ended. And a job that must go alone waits until no shard has one out. */

#include "daemon/cluster/router/upstream.h"

/* For a SUB or an UNSUB of a prefix. */
bool credits_subscribe(struct downstream *downstream, const struct request *request,
                       struct error *err);

/* FRAME_WANT, FRAME_RETURN and FRAME_ISOLATE. */
void credits_receive(struct upstream *upstream, const struct frame *frame);
/* It has lost its owner. */
void credits_forget(struct upstream *upstream);

/* Tell the shards what they may now deliver. */
void credits_run(struct downstream *downstream);
void credits_deinit(struct downstream *downstream);
