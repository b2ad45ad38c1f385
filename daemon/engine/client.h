#pragma once

/* A session's insides, and how a command answers. */

#include "daemon/engine/agenda.h"
#include "daemon/engine/lease.h"
#include "daemon/engine/session.h"
#include "daemon/engine/sweep.h"
#include "protocol/reader.h"

struct session {
    struct engine *engine;
    void *owner;
    struct list in_engine, in_attention;
    struct list turn; /* among those that can run, or that wait for the disk or a frozen queue */
    bool is_waiting;  /* or has been woken since it last ran */
    bool is_clogged;  /* by output that its peer has not taken */
    bool input_ended, is_finished;
    bool is_pipeline; /* its last input had many commands */
    bool replies_were_put_off;
    uint8_t slices_in_a_row;

    struct gate gate;
    struct reader reader;
    struct buffer input;
    int64_t read_at, read_doubt_us;
    struct agenda *agenda; /* NULL while it has nothing to do */
    bool has_request;      /* the agenda's next item has passed the gate */

    /* What a command that takes several steps has got so far. */
    struct page *page;
    struct timeline *timeline;
    struct sweep_watcher watcher;
    bool is_sweeping;

    struct buffer output;
    struct held {
        struct buffer bytes;
        struct list in_holders;
        struct session *session;
    } held[2]; /* by the parity of the batch that it waits for */
    struct buffer_usage usage;

    struct names subscriptions;
    struct list clogged_subscriptions, metered_subscriptions;
    const struct session_meter *meter; /* may be NULL */
    enum departure departure;
    /* A job that may have made an earlier connection fail is the only one that its holder has. */
    enum isolation {
        ISOLATION_NONE,
        ISOLATION_AWAITED, /* it gets no jobs until it holds none, or until the timer */
        ISOLATION_ON,      /* it holds such a job */
        ISOLATION_WAIVED,  /* it was awaited for too long */
    } isolation;
    struct timer isolation_timer;
    uint64_t subscribed_batch; /* the reply to its last SUB waits for this */

    struct list leases;
    struct lease **leases_by_tag;
    size_t lease_count, bucket_count;
    uint64_t last_tag;
    uint64_t held_up_tag; /* up to this one, jobs may have waited behind a lease that ran out */
};

enum step {
    STEP_DONE,
    STEP_AGAIN, /* call the handler again after others have had a turn */
    STEP_WAIT,  /* call it again when the session is woken */
};

typedef enum step command_handler(struct session *session, const struct request *request);

/* The command that is running. */
static inline struct item *session_item(const struct session *session)
{
    return &session->agenda->items[session->agenda->next];
}

/* output.c */

/* Where a reply goes, to be sent once all that has been appended so far is durable. */
struct buffer *reply_buffer(struct session *session);
/* Where a delivery goes. */
struct buffer *frame_buffer(struct session *session);
size_t output_backlog(const struct session *session);
/* After adding to either buffer. */
void output_added(struct session *session);
bool output_is_held(const struct session *session);
void output_deinit(struct session *session);
/* Let go of the output whose batch has become durable. */
void outputs_release(struct engine *engine);

enum step answer(struct session *session, struct text line);
enum step answer_refusal(struct session *session, const struct refusal *refusal);
enum step answer_count(struct session *session, int64_t count);
/* `word`, such as "OK ", then id and due time, then `rest` with its line end. */
enum step answer_job(struct session *session, struct text word, struct text id, struct instant due,
                     struct text rest);

/* session.c */

void sessions_run(struct engine *engine);
void session_wake(struct session *session);
/* Finish it, and throw away all that it holds. */
void session_drop(struct session *session);
/* Close it if its token no longer allows what it did. */
void session_refresh(struct session *session);
/* Go on with what a backlog of output had stopped. */
void session_unclog(struct session *session);
enum step wait_on_disk(struct session *session);
enum step wait_on_queue(struct session *session, struct queue *queue);

/* True for JOURNAL_YES. Otherwise the handler returns `*step`. */
bool has_room(struct session *session, enum journal_answer answer, enum step *step);
/* The same, for what journal_reserve answers. */
bool find_room(struct session *session, size_t size, enum journal_use use, enum step *step);
