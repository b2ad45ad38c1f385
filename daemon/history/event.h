#pragma once

/* One thing that happened to a job, and its bytes. docs/storage.md gives the format. */

#include "protocol/request.h"

/* In the journal only: it was trimmed while history could not store the events before `count`. */
enum { EVENT_GAP = EVENT_KIND_COUNT };

enum {
    EVENT_NUMBERS = 10,
    EVENT_TEXTS = 5,
    EVENT_TRACE_BYTES_MAX = 128,
    /* Beside its texts, and with room for event_put to write past its end. */
    EVENT_PLAIN_BYTES_MAX = 2 + 8 * EVENT_NUMBERS + 2 * EVENT_TEXTS + 8,
    EVENT_BYTES_MAX = EVENT_PLAIN_BYTES_MAX + QUEUE_NAME_BYTES_MAX + 2 * JOB_ID_BYTES_MAX +
                      EVENT_TRACE_BYTES_MAX + REASON_BYTES_MAX,
};

/* Zero or empty stands for none. */
struct job_event {
    union {
        struct {
            int64_t kind;
            int64_t steady_us, offset_us; /* when it happened; their sum is Unix time */
            int64_t due_us;               /* Unix time, as is the next */
            int64_t next_us;              /* when the job is to go out after this */
            int64_t attempt;
            int64_t count;           /* of skipped firings */
            int64_t status, took_us; /* of a webhook call */
            int64_t place;           /* of its record in the journal; not stored there */
        };
        int64_t numbers[EVENT_NUMBERS];
    };
    union {
        struct {
            struct text queue, id, group, trace, error;
        };
        struct text texts[EVENT_TEXTS];
    };
};

/* Write what differs from `previous`, which becomes this event, and return the place after it. */
char *event_put(char *out, const struct job_event *event, struct job_event *previous);
/* The same, with no event before it. */
char *event_put_first(char *out, const struct job_event *event);

/* Turn `event` into the one after it, off the front of `bytes`. False if those are not an event. */
bool event_take(struct text *bytes, struct job_event *event);

struct record;
/* Take the names from a job's record. */
void event_name_job(struct job_event *event, const struct record *job);

/* An endpoint's error pages like to repeat the URL's path and query, which may be secret. */
struct text without_answers_body(struct text error);
