#pragma once

/* TAKE: a subscription for one batch. It is answered after its handler has returned, so that its
 * connection is read meanwhile. */

#include "daemon/engine/commands/client.h"

/* Go on with each that has got a job, or has waited long enough. */
void takers_run(struct state *state);
void taker_interrupt(struct taker *taker);
/* Its client has gone. The jobs that it had go back, at no cost. */
void taker_abandon(struct taker *taker);
