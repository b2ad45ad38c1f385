#pragma once

/* One handler for each command. None is called while the queue that it names is frozen. */

#include "daemon/engine/client.h"

command_handler run_put;                                     /* put.c; also RESTORE */
command_handler run_cancel, run_move, run_get;               /* one_job.c */
command_handler run_list, run_queues;                        /* listing.c; also DUMP */
command_handler run_stats;                                   /* stats.c */
command_handler run_timeline;                                /* timeline.c */
command_handler run_sub, run_unsub;                          /* audience.c */
command_handler run_ack, run_nack, run_touch, run_release;   /* tags.c */
command_handler run_queue, run_pause, run_revive, run_purge; /* whole_queue.c; also RESUME */

/* The route of a request's url= or endpoint=, with room for its origin. */
bool route_of(const struct session *session, const struct request *request,
              char origin[ORIGIN_BYTES_MAX], struct route *route, struct refusal *refusal);
