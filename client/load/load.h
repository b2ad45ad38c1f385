#pragma once

/* Puts load on a delay queue, and checks every answer. Each call blocks, opens and closes its own
 * connections, and on failure returns false with the cause in the target's `error`. */

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LOAD_ERROR_BYTES_MAX = 512,
    /* A job's number is written at the start of its payload, and scrambled at that of its id. */
    LOAD_STAMP_BYTES = 16,
};

struct load_dialect;
extern const struct load_dialect load_delayq;

/* Used by one thread at a time; copy it for another. */
struct load_target {
    const char *host, *port;
    const struct load_dialect *dialect;
    void *state;                    /* the dialect's own; load_delayq has none */
    const atomic_bool *interrupted; /* optional: once set, calls fail within a tenth of a second */
    int64_t patience_us;            /* how long the server may make no progress; 0 is a minute */
    /* Optional, in place of host and port: returns a connected socket, or -1 with `error` set. */
    int (*dial)(struct load_target *target);
    char error[LOAD_ERROR_BYTES_MAX];
};

/* A series of numbered jobs, and how hard to push it. A job's id and payload follow from its
 * number, so that a later call can replace, cancel or recognise it. */
struct load_plan {
    const char *queue;
    uint64_t queues;      /* above 1, jobs go in turn to `queue` followed by 0, 1, ... */
    size_t id_bytes;      /* LOAD_STAMP_BYTES to JOB_ID_BYTES_MAX */
    size_t payload_bytes; /* under LOAD_STAMP_BYTES, a received job is known by its id alone */
    int64_t delay_us;
    int64_t spread_us;   /* each job is later by a random part of this */
    int64_t due_us;      /* if not 0, a Unix time in place of the delay */
    bool absolute;       /* each delay is sent as the Unix time that it leads to */
    bool unnamed;        /* delayq only: the server makes the ids */
    bool crashed;        /* delayq only: some may have been due at a crash, so "late" is right */
    const char *verb;    /* delayq only: in place of "PUT", or NULL */
    const char *options; /* delayq only: more options for PUT, or NULL */

    uint64_t groups;       /* delayq only: if not 0, jobs go in turn to the groups g0, g1, ... */
    uint64_t first, count; /* the numbers */
    uint64_t shuffle;      /* if not 0, the series is a fixed shuffle of the numbers below this */
    size_t connections;
    size_t depth;     /* for each connection: commands in flight, or the prefetch */
    int64_t limit_us; /* if not 0, start no more commands after this long */
    int64_t poll_us;  /* if not 0, how long a dialect that polls rests between polls */
};

enum load_action { LOAD_PUT, LOAD_REPLACE, LOAD_CANCEL };

struct load_rate {
    uint64_t count; /* finished: always the first so many of the series */
    int64_t elapsed_us;
};

bool load_send(struct load_target *target, enum load_action action, const struct load_plan *plan,
               struct load_rate *rate);

/* Receive and acknowledge the plan's jobs, which were put unshuffled: each once, and no other. */
bool load_drain(struct load_target *target, const struct load_plan *plan, struct load_rate *rate);

/* Evenly spaced jobs whose arrival is timed. Zero it, then set `per_second`. */
struct load_probe {
    int64_t per_second;
    int64_t round_us; /* optional: those of so long a stretch are put together, and share a sync */
    atomic_bool stop; /* from another thread: put no more jobs */
    uint64_t count;
    int64_t *due_us, *late_us; /* for each job */
};

/* Put up to the plan's count of jobs, each due after its `delay_us`, and receive them all. One
 * that comes early is a failure. Call load_probe_deinit whatever the outcome. */
bool load_probe_run(struct load_target *target, const struct load_plan *plan,
                    struct load_probe *probe);
void load_probe_deinit(struct load_probe *probe);

struct load_lateness {
    int64_t p50_us, p99_us, p999_us, max_us;
};

/* Of the jobs that were due in the given stretch. False if there are none, or no memory. */
bool load_probe_lateness(const struct load_probe *probe, int64_t from_us, int64_t until_us,
                         struct load_lateness *lateness);

int64_t load_wall_us(void);
int64_t load_steady_us(void);
