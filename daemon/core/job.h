#pragma once

#include "daemon/core/pool.h"
#include "protocol/fields.h"

#include <assert.h>

#define NEVER INT64_MAX
#define LONG_AGO INT64_MIN
#define SEQUENCE_MASK ((UINT64_C(1) << 56) - 1)
/* A sequence number is the steady time of its PUT in eighths of a microsecond, made unique. */
#define SEQUENCES_PER_US 8

typedef uint32_t job_handle;
/* Where a record is in the journal; 0 for none. */
typedef uint64_t record_ref;

/* A keyed hash of queue and id, which stands for them in RAM. */
struct digest {
    uint64_t low, high;
};

static inline bool digest_equal(struct digest a, struct digest b)
{
    return a.low == b.low && a.high == b.high;
}

/* All that RAM holds of an ordinary job. Its id, options and payload stay in the journal. */
struct job {
    struct digest digest;
    int64_t time; /* on its clock: when it is due, or to be retried */
    union {
        struct {
            uint64_t sequence : 56;
            uint64_t state : 3;
            uint64_t clock : 1;
            uint64_t late : 1; /* a delivery of it, or of a job that it replaced, has started */
            uint64_t has_detail : 1;
            uint64_t has_label : 1;
            uint64_t body_has_progress : 1; /* so a copy of that record is no larger */
        };
        uint64_t all_bits;
    };
    record_ref body;
    uint32_t lane; /* or its label, if it has one */
    uint32_t link; /* its detail if it has one, else its lease, else 0 */
};
static_assert(sizeof(struct job) == 48, "the size of a job is a headline figure");

/* What has happened to a job since its PUT. All zero for most jobs. */
struct progress {
    int64_t due;   /* the firing's own time, while `retrying` */
    int64_t since; /* steady: when it was moved into the past or revived, or when it ended */
    uint32_t attempts;
    uint32_t firing; /* tells apart the deliveries of a job that was moved, or repeats */
    uint32_t failed_firings;
    /* The last sweep that has passed this job over or, with `was_leased`, that found it leased. */
    uint32_t sweep;
    uint32_t fired; /* of a series: the firings that are over, but for skipped ones */
    uint8_t due_clock;
    bool retrying : 1;
    bool lapsed : 1;     /* a lease of this firing has ended without an answer */
    bool is_suspect : 1; /* of making its subscriber fail, so it is delivered alone */
    bool was_leased : 1;
    bool error_is_lost : 1; /* its last error has no text, for lack of space or by damage */
    bool has_started : 1;   /* this firing has been delivered, even if that cost no attempt */
};

/* The part of a job that changes, as the journal stores it. */
struct job_status {
    uint64_t sequence;
    struct instant time;
    enum job_state state;
    bool late;
    struct progress progress;
};

/* The extra RAM of a job that has a progress record, an expiry or a repeat. */
struct detail {
    struct progress progress;
    int64_t expires_us;    /* its own setting, or 0 */
    int64_t deadline;      /* steady: its key in its queue's `expiring` or `forgetting`; else 0 */
    record_ref last_error; /* the record that holds its last error */
    struct series *series;
    uint32_t lease;
};

/* The extra RAM of a job that has a group. */
struct label {
    struct digest digest; /* of the group in its queue: see group.h */
    uint32_t lane;
    uint32_t group; /* the struct group that the job is linked to, or 0 */
};

struct key {
    int64_t time;
    uint64_t sequence;
};

enum { ORDER_LEAF_BYTES = 512, ORDER_FIRST_LEAF_BYTES = 32, ORDER_CHANGES_MAX = 64 };

struct jobs {
    struct pool records, details, labels;
    /* Shared by the orders that they are in: leaves, and the changes that have been put off. */
    struct pool leaves, first_leaves;
    size_t change_count;
    struct order_change {
        struct order *order;
        struct key key;
        job_handle job;
        bool adds;
    } changes[ORDER_CHANGES_MAX];
};

void jobs_init(struct jobs *jobs, struct memory *memory);
void jobs_deinit(struct jobs *jobs);
/* As pool_trim. */
bool jobs_trim(struct jobs *jobs);

static inline struct job *job_at(const struct jobs *jobs, job_handle handle)
{
    struct job *chunk = (void *)jobs->records.items[handle >> POOL_CHUNK_BITS];
    return chunk + handle % POOL_CHUNK_ITEMS;
}

/* A job may straddle two cache lines. */
static inline void job_prefetch(const struct jobs *jobs, job_handle handle)
{
    memory_prefetch(job_at(jobs, handle));
    memory_prefetch(&job_at(jobs, handle)->link);
}

/* NULL for a job that has none. */
static inline struct detail *job_detail(const struct jobs *jobs, const struct job *job)
{
    return job->has_detail ? pool_at(&jobs->details, job->link) : NULL;
}

/* NULL for a job with no group. */
static inline struct label *job_label(const struct jobs *jobs, const struct job *job)
{
    return job->has_label ? pool_at(&jobs->labels, job->lane) : NULL;
}

static inline uint32_t *job_lease(const struct jobs *jobs, struct job *job)
{
    struct detail *detail = job_detail(jobs, job);
    return detail ? &detail->lease : &job->link;
}

/* For storing all of a job's bits at once. After a store of one byte, a load of its sequence number
 * would stall until every earlier store had reached the cache. */
#define JOB_BITS(field, value) ((struct job){.field = 1}.all_bits * (value))

static inline void job_set_state(struct job *job, enum job_state state)
{
    job->all_bits = (job->all_bits & ~JOB_BITS(state, 7)) | JOB_BITS(state, state);
}

static inline bool state_has_ended(enum job_state state)
{
    return state >= STATE_DONE;
}

static inline bool progress_is_blank(const struct progress *progress)
{
    return !progress->since && !progress->attempts && !progress->firing &&
           !progress->failed_firings && !progress->sweep && !progress->retrying &&
           !progress->lapsed && !progress->error_is_lost && !progress->fired &&
           !progress->has_started;
}

static inline bool firing_has_started(const struct progress *progress)
{
    return progress->has_started || progress->attempts;
}

static inline struct instant status_due(const struct job_status *status)
{
    const struct progress *progress = &status->progress;
    return progress->retrying ? (struct instant){progress->due, progress->due_clock} : status->time;
}

/* The firing keeps its due time, and is next tried at `time`. */
static inline void status_set_retry(struct job_status *status, struct instant time)
{
    struct instant due = status_due(status);
    status->progress.due = due.us;
    status->progress.due_clock = (uint8_t)due.clock;
    status->progress.retrying = true;
    status->time = time;
}

struct detail *job_need_detail(struct jobs *jobs, struct job *job) __attribute__((returns_nonnull));
struct job_status job_status(const struct jobs *jobs, const struct job *job);
/* The job must be in no order, as this changes its key. */
void job_set_status(struct jobs *jobs, struct job *job, const struct job_status *status);
