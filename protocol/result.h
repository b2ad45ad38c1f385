#pragma once

/* What a command comes to, before a front end puts it into its own form. */

#include "protocol/commands.h"
#include "protocol/trends.h"

enum status { STATUS_OK, STATUS_EXISTS, STATUS_NOT_FOUND, STATUS_ERROR };

/* The command's row gives the kind of a success, and so what is set:
 *   JOB_TIME   `data` is the id, and `number` the due time in Unix milliseconds; also for EXISTS
 *   LATE       `is_late`
 *   COUNT      `number`, and `is_partial`
 *   TAGS       with NOT_FOUND, `data` has those of the request's words that name no lease
 *   DOCUMENT   `data` is JSON
 *   STATS      `data` is a struct stats
 *   QUEUES     `data` is queue summaries, in their order; `has_more` if there is another page
 *   JOBS       `data` is job entries by queue, and `has_more`; see result_kind_of
 *   EVENTS     as JOBS, with a position in place of each queue; `number` is `since`, in Unix
 *              microseconds, or 0 if history is off
 *   TIMELINE   `data` is a struct timeline
 *   TRENDS     `data` is a struct trends
 *   HELP       `data` is lines, each with its LF
 * An error has `code`, and its message in `data`. */
struct result {
    enum verb verb;
    enum status status;
    enum error_code code;
    enum job_state state; /* of the job that EXISTS */
    bool is_replaced, is_late, is_partial, has_more, has_entries;
    int64_t number;
    struct text data;
    struct buffer *source; /* if not NULL, it holds just `data`, and may be taken over */
};

/* A LIST of several queues gives entries that can be merged, and not a finished document. */
static inline enum result_kind result_kind_of(const struct result *result)
{
    return result->has_entries ? RESULT_JOBS : command_specs[result->verb].result;
}

/* It borrows the message. */
static inline struct result result_of_error(const struct error *err)
{
    return (struct result){
        .status = STATUS_ERROR, .code = err->code, .data = text_of(err->message)};
}

/* Room at the front of a long `source`, so that a front end can put its own opening there. */
enum { RESULT_HEADROOM_BYTES = 64 };

struct timeline {
    int64_t from_ms, bucket_ms, bucket_count;
    int64_t counts[BUCKETS_MAX];
};

/* From the best to the worst. */
enum queue_status {
    QUEUE_IDLE,
    QUEUE_ACTIVE,
    QUEUE_LIMITED,
    QUEUE_PAUSED,
    QUEUE_HAS_DEAD, /* from here on, it is in trouble */
    QUEUE_BEHIND,
    QUEUE_RETRYING,
    QUEUE_STALLED,
    QUEUE_UNSERVED,
    QUEUE_FAILING,
    QUEUE_STATUS_COUNT
};
extern const char *const queue_status_names[QUEUE_STATUS_COUNT + 1]; /* then NULL */

/* Queues are listed by falling rank, and then by name. A cursor stands for one of these. */
struct queue_key {
    int64_t rank;
    struct text name;
};
int queue_key_compare(struct queue_key a, struct queue_key b);
/* The name points into `room`, which has CURSOR_DATA_BYTES_MAX. False if it is no such cursor. */
bool queue_key_decode(struct text cursor, char *room, struct queue_key *key);

struct queue_summary {
    int64_t rank, oldest_ready_age_ms, growth;
    uint32_t jobs[STATE_DEAD + 1], subscribers;
    uint8_t status, name_size;
    char name[QUEUE_NAME_BYTES_MAX];
};
void queue_summary_add(struct buffer *out, const struct queue_summary *summary);
/* Of the first in `data`. */
struct queue_key queue_summary_key(struct text data);
/* Off the front of `data`; false when there is none. */
bool queue_summary_take(struct text *data, struct queue_summary *summary);

struct job_entry {
    struct text queue;
    struct text position; /* what a cursor after it stands for */
    struct text json;
};
void job_entry_add(struct buffer *out, const struct job_entry *entry);
bool job_entry_take(struct text *data, struct job_entry *entry);

/* Add to the words of a request, or of a result. */
void word_add(struct buffer *words, struct text word);

/* A cursor stands for any bytes. Decoding gives false for a text that is none. */
enum { CURSOR_DATA_BYTES_MAX = 320 };
void cursor_add(struct buffer *out, struct text data);
bool cursor_decode(struct text cursor, void *data, size_t *size);

/* A success or an EXISTS as a JSON object, which is what HTTP sends. */
void result_add_json(struct buffer *out, const struct result *result);
/* The reply of the text protocol, with its line end. */
void result_add_reply(struct buffer *out, const struct result *result);
