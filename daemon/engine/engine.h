#pragma once

/* The delay queue itself: requests in, results and deliveries out. It touches no socket, clock or
 * file, and everything here is for one thread. */

#include "daemon/core/budget.h"
#include "daemon/engine/api/notice.h"
#include "daemon/engine/api/setup.h"

struct engine;

/* Replays the journal. NULL, with the cause, if it cannot be read. */
struct engine *engine_create(const struct engine_setup *setup, struct error *err);
/* Destroy its clients first. */
void engine_destroy(struct engine *engine);

/* Once, before anything below. */
void engine_start(struct engine *engine, struct reading reading);
void engine_set_time(struct engine *engine, struct reading reading);

struct client *engine_connect(struct engine *engine, struct session *session,
                              const struct client_calls *calls);

/* A slice of every kind of work takes some tens of microseconds. It has these steps, in order:
 * take in what the disk has finished, and return the last batch that is durable; */
uint64_t engine_poll(struct engine *engine);
/* do what the time calls for, deliver, and wake clients. If false, that is all for now; */
bool engine_deliver(struct engine *engine);
/* execute commands, within its budget; and compact. True if more of that can be done now. */
bool engine_compact(struct engine *engine, bool commands_wait);

/* Whether something since, such as a closed client, has given it work. */
bool engine_has_work(struct engine *engine);
/* The uptime by which to run again, unless a socket, the storage, a webhook or a step of the wall
 * clock calls for it sooner. NEVER when idle. */
int64_t engine_next_uptime(struct engine *engine);

/* Start to sync what has been decided. Call it before sleeping, and every few slices. */
void engine_commit(struct engine *engine);
/* The batch that holds all that has been decided so far. */
uint64_t engine_last_batch(const struct engine *engine);

/* Whether an ACK or a webhook's outcome could let another job go out. */
bool engine_awaits_answers(const struct engine *engine);
bool engine_has_ready_jobs(const struct engine *engine);
bool engine_is_delivering(const struct engine *engine);
/* Whether a job's time has come since this was last asked. */
bool engine_take_urgency(struct engine *engine);

/* The next notice to put in its queue, which may be another engine's. Ask before each slice. */
bool engine_take_notice(struct engine *engine, struct notice_job *job);
/* For each that was taken, in order. One that was not stored is offered again. */
void engine_notice_answered(struct engine *engine, bool is_stored);

/* The endpoints or the log level have changed. */
void engine_refresh(struct engine *engine, bool logs_steps);

/* Start no more deliveries. */
void engine_drain(struct engine *engine);
/* As engine_drain, and it stops once it has no client and no lease. */
void engine_stop(struct engine *engine);
/* After engine_stop, or before the engine goes to another thread to be destroyed: wait no longer
 * for the calls that are left. They cost no attempt. */
void engine_cut_off(struct engine *engine);
bool engine_has_stopped(const struct engine *engine);

/* The errno of a failed write, else 0. No reply that depends on it will ever go out. */
int engine_failure(const struct engine *engine);

uint64_t engine_job_count(const struct engine *engine);
/* Add what it has counted since its start to the counters among these figures. */
void engine_add_counters(const struct engine *engine, struct stats *sum);
/* Engines in one process share its limit: each is told how much the others have. */
uint64_t engine_memory_bytes(const struct engine *engine);
uint64_t engine_source_count(const struct engine *engine);
void engine_set_memory_elsewhere(struct engine *engine, uint64_t bytes, uint64_t sources);

/* What it shares with those who run its commands. */
struct engine_resources {
    struct budget *budget;
    struct memory *memory;
    const struct engine_setup *setup;
};
struct engine_resources engine_resources(struct engine *engine);

/* For tools that look inside: --check-data and the simulator. */
struct state *engine_state(struct engine *engine);
