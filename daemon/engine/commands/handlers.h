#pragma once

#include "daemon/engine/commands/client.h"

/* It is called again with the same request until it gives STEP_DONE. */
typedef enum step command_handler(struct client *client, const struct request *request);

command_handler run_put;                                   /* put.c; also RESTORE */
command_handler run_update;                                /* update.c */
command_handler run_cancel, run_move, run_get;             /* job.c */
command_handler run_list;                                  /* listing.c; also DUMP, and dry runs */
command_handler run_queues;                                /* queues.c */
command_handler run_endpoints;                             /* endpoints.c */
command_handler run_trends;                                /* trends.c */
command_handler run_history;                               /* history.c */
command_handler run_stats;                                 /* stats.c */
command_handler run_timeline;                              /* timeline.c */
command_handler run_take;                                  /* take.c */
command_handler run_sub, run_unsub;                        /* consume.c */
command_handler run_ack, run_nack, run_touch, run_release; /* consume.c */
command_handler run_queue, run_pause;                      /* queue.c; also RESUME */
command_handler run_advance;                               /* advance.c */
command_handler run_revive, run_purge;                     /* purge.c */

/* serial.c: `run`, unless the request is a repeat or follows a gap. */
enum step run_with_serial(struct client *client, const struct request *request,
                          command_handler *run);
