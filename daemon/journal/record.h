#pragma once

/* What the journal stores. docs/storage.md gives the bytes. */

#include "daemon/core/settings.h"
#include "protocol/times.h"

enum {
    RECORD_HEADER_BYTES = 8,
    BOOT_ID_BYTES = 16,
    /* The most that a record with no texts takes. */
    RECORD_PLAIN_BYTES_MAX = 128,
    /* The most that a job record takes before its payload. */
    RECORD_HEAD_BYTES_MAX = 9 * 1024,
    RECORD_PROGRESS_BYTES = 37,
    /* Format 1 gave its sweeps no numbers. They all count as this one. */
    SWEEP_NUMBER_FIRST = 1,
};

enum record_type {
    RECORD_JOB = 1,    /* a whole job, in place of any with its digest */
    RECORD_STATUS,     /* a job's new status */
    RECORD_END,        /* a job is no more */
    RECORD_QUEUE,      /* a queue's settings */
    RECORD_CHECKPOINT, /* the engine's own state */
    RECORD_LEASE,      /* one that is to outlast a clean stop */
    RECORD_EVENT,      /* for history: what a change in its batch means */
    RECORD_NOTICE,     /* one that is owed to `queue` or, with no queue, that is owed no more */
    RECORD_SOURCE,     /* the last serial number that a source has sent to `queue` */
};

enum last_error_change { LAST_ERROR_KEEP, LAST_ERROR_SET, LAST_ERROR_CLEAR };

/* The clocks, and what must outlive every job. */
struct checkpoint {
    uint8_t boot_id[BOOT_ID_BYTES];
    int64_t bias;                 /* steady time less uptime, in that boot */
    int64_t offset;               /* wall less steady time */
    int64_t reached[CLOCK_COUNT]; /* the latest time seen */
    uint64_t sequence;            /* the last one given out */
    /* Jobs up to this sequence number that were due by these times may have been delivered just
     * before a crash. */
    uint64_t doubt_sequence;
    int64_t doubt_time[CLOCK_COUNT];
    int64_t running; /* tells the runs apart; 0 only in the last record of a clean stop */
};

struct saved_lease {
    struct digest job;
    uint64_t delivery; /* as in its receipt */
    int64_t left_us, lease_us, backoff_us;
    uint32_t attempts_max;
    uint32_t on_lapse; /* an enum lapse_cost */
};

/* What it means for a job when a lease that no connection holds runs out. */
enum lapse_cost { LAPSE_FREE, LAPSE_SHARED /* with others of its batch */, LAPSE_COUNTS };

struct record {
    enum record_type type;
    struct digest digest;     /* JOB, STATUS, END; of a NOTICE, its own */
    struct job_status status; /* JOB, STATUS */
    bool has_progress;        /* JOB that was read: it is stored with a whole progress record */
    struct text queue;        /* JOB, QUEUE, NOTICE, SOURCE */
    union {
        struct {
            struct text id, payload;
            const struct job_options *options; /* NULL for none */
        } job;
        struct {
            enum last_error_change change;
            struct text text;
        } last_error;
        struct {
            const struct settings *settings;
            const struct sweep_plan *sweep; /* NULL for none */
        } of_queue;
        struct {
            struct text name;
            int64_t number, at; /* on the steady clock */
        } source;
        const struct checkpoint *checkpoint;
        const struct saved_lease *lease;
        struct {
            struct text bytes; /* as in daemon/history/event.h */
            record_ref body;   /* EVENT: the job's record, if the bytes lack its names; else 0 */
        } event;               /* EVENT, NOTICE */
    };
};

/* A record that was read, with room for what it points to. */
struct decoded {
    struct record record;
    union {
        struct job_options options;
        struct {
            struct settings settings;
            struct sweep_plan sweep;
            char backoff[DURATION_TEXT_MAX];
        };
        struct checkpoint checkpoint;
        struct saved_lease lease;
    };
};

/* Never less than record_encode will write. */
size_t record_bytes_max(const struct record *record);

/* Returns the size. */
size_t record_encode(const struct record *record, char *out);

/* The same in two steps, as a checksum of bytes that were only just written has to wait for them.
 * A draft can be read with CHECK_NOTHING. */
size_t record_draft(const struct record *record, char *out);
void record_seal(char *draft);

struct record_header {
    enum record_type type;
    size_t size;
};
/* Of RECORD_HEADER_BYTES, which are not checked. */
static inline struct record_header record_header_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return (struct record_header){(uint8_t)(word >> 32), word >> 40};
}

/* The size of the first record in `bytes`; 0 unless all of it is there. */
size_t record_size(struct text bytes);

/* Take it off the front. */
struct text record_take(struct text *records);

/* Of a whole record, all but its payload. */
size_t record_head_size(struct text bytes);
/* Copy the head as a record with no payload, which has its true size in place of its checksum. */
void record_abridge(struct text bytes, size_t head_size, char *out);
size_t record_unabridged_size(struct text abridged);

/* Take up to `count_max` off the front, and return how many. Each gives the digest of the job that
 * it is about, or some other bytes. */
size_t records_peek_digests(struct text *records, struct digest *digests, size_t count_max);

enum record_check {
    CHECK_NOTHING, /* the batch's checksum has covered it */
    CHECK_HEAD,    /* all but the payload, which need not be in `bytes` and is not given */
    CHECK_ALL,
};

/* False when it is damaged. Texts point into `bytes`. */
bool record_decode(struct text bytes, enum record_check check, struct decoded *decoded);
