#pragma once

/* The load generator's calls, on a server whose count of jobs they keep up to date. */

#include "bench/harness/server.h"
#include "protocol/limits.h"

#define US_PER_HOUR (3600 * US_PER_S)

enum { WORK_DUE_PER_SECOND = 10000 };
/* Jobs whose lateness is timed are put in rounds. With a sync for each, some virtual machines stall
 * for milliseconds, whatever the server. */
enum { WORK_PUT_ROUND_US = 10 * 1000 };

/* --jobs jobs for the queue "pending", due in the day that starts in two hours, 8 x 256 at once. */
struct load_plan work_plan(const struct server *server);

/* The same, but ending after --seconds. */
struct load_plan work_timed_plan(const struct server *server);

/* `plan->count` becomes the number that were done. `per_second` may be NULL. */
bool work_send(struct server *server, enum load_action action, struct load_plan *plan,
               double *per_second);

/* Receive and acknowledge the plan's jobs on one connection, with a prefetch of 1,024. */
bool work_drain(struct server *server, struct load_plan plan, double *per_second);

/* The same, with the plan's own connections and prefetch. */
bool work_drain_as_planned(struct server *server, const struct load_plan *plan, double *per_second);

/* Put the next of the plan's series until there are `jobs`, which the plan then counts. */
bool work_grow(struct server *server, struct load_plan *plan, uint64_t jobs, double *per_second);

/* Put the plan's jobs for one instant, its new `due_us`, which is then still `spare_us` away. */
bool work_gather(struct server *server, struct load_plan *burst, double put_per_second,
                 int64_t spare_us);

/* --seconds, so many times over. */
int64_t work_duration_us(const struct server *server, double times);

/* Put the plan's jobs, due now, and time only their draining. */
bool work_deliver(struct server *server, struct load_plan plan, double *per_second);

/* The plan, made fit for a probe whose jobs are put `lead_us` ahead. */
struct load_plan work_probe_plan(struct load_plan plan, int64_t lead_us, int64_t count);

/* Time 10,000 jobs a second for --seconds, rounded up. All are put before the first is due. */
bool work_lateness(struct server *server, struct load_plan plan, struct load_lateness *lateness);

/* The same at any pace. Each job's lateness is added to `samples`, of int64_t, unless it is NULL.
 */
bool work_lateness_at(struct server *server, struct load_plan plan, int64_t per_second,
                      struct load_lateness *lateness, GArray *samples);

/* Start the servers, and put work_plan's jobs in all at once. One that fails has its error set. */
void work_stock(const GPtrArray *servers);
