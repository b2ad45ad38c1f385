#pragma once

/* The delay queue itself: commands in, replies and deliveries out. It touches no socket, clock or
 * file, and everything here is for one thread. */

#include "daemon/engine/limiter.h"
#include "daemon/engine/transport.h"
#include "daemon/journal/record.h"
#include "daemon/journal/storage.h"
#include "daemon/log/log.h"

struct engine;

struct engine_setup {
    struct storage *storage;
    struct webhook_transport transport;
    struct limiter *limiter;
    size_t payload_bytes_max;
    uint64_t memory_bytes_max;
    uint64_t machine_bytes; /* past which the system ends the process; 0 if not known */
    bool logs_steps;        /* of each job, at debug level */
    uint64_t seed;
    uint8_t boot_id[BOOT_ID_BYTES];
    void (*log)(enum log_level level, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    uint64_t (*resident_bytes)(void);
};

/* Both clocks, rounded down. The wall clock was read first, by at most `gap_us`. */
struct reading {
    int64_t uptime_us, wall_us, gap_us;
    int64_t doubt_us; /* how much later it may really be, where the clock is another machine's */
};

/* Replays the journal. NULL, with the cause, if it cannot be read. */
struct engine *engine_create(const struct engine_setup *setup, struct refusal *refusal);
/* Destroy its sessions first. */
void engine_destroy(struct engine *engine);

/* Once, before anything below. */
void engine_start(struct engine *engine, struct reading reading);
void engine_set_time(struct engine *engine, struct reading reading);

/* Do a slice of every kind of work: some tens of microseconds. True if more can be done now. */
bool engine_run(struct engine *engine);
/* Whether something since, such as sent output or a closed session, has given it work. */
bool engine_has_work(struct engine *engine);

/* Start to sync what has been decided. Call it before sleeping, and every few slices. */
void engine_commit(struct engine *engine);

/* Whether an ACK or a webhook's outcome could let another job go out. */
bool engine_awaits_answers(const struct engine *engine);

/* Whether, since this was last asked, a job's time has come or a brief command has been received.
 */
bool engine_take_hurry(struct engine *engine);

/* How many times sessions have received input since this was last asked. */
size_t engine_take_receipts(struct engine *engine);

/* Whether no delivery is under way, and nothing waits for a sync. */
bool engine_is_at_rest(const struct engine *engine);

/* The uptime by which to run again, unless a socket, the storage, a webhook or a step of the wall
 * clock calls for it sooner. NEVER when idle. */
int64_t engine_next_uptime(struct engine *engine);

/* For every call, even one that its engine has forgotten, or has not outlived. */
void engine_webhook_finished(void *ticket, const struct webhook_outcome *outcome);

/* The tokens, the endpoints or the log level have changed. */
void engine_refresh(struct engine *engine, bool logs_steps);

/* Start no more deliveries. */
void engine_drain(struct engine *engine);
bool engine_is_delivering(const struct engine *engine);
/* As engine_drain, and each session ends once it has run its commands and holds no job. */
void engine_stop(struct engine *engine);
/* After engine_stop, or before the engine goes to another thread to be destroyed: wait no longer
 * for answers, or for the calls that are left. None of these costs an attempt. */
void engine_cut_off(struct engine *engine);
bool engine_has_stopped(const struct engine *engine);

/* The errno of a failed write, else 0. No reply that depends on it will ever go out. */
int engine_failure(const struct engine *engine);

uint64_t engine_job_count(const struct engine *engine);

/* Engines in one process share its limit: each is told how much the others have. */
uint64_t engine_memory_bytes(const struct engine *engine);
struct backpressure *engine_backpressure(struct engine *engine);
void engine_set_memory_elsewhere(struct engine *engine, uint64_t bytes);
