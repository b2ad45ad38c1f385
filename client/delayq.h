/* libdelayq: the C client of delayqd. docs/library.md is its manual.
 *
 * It has no global state, never exits or prints, and raises no SIGPIPE. A client belongs to one
 * thread at a time; a subscriber may be shared. Zero every struct that you fill in: a field left
 * at zero takes its default. */
#ifndef DELAYQ_H
#define DELAYQ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DELAYQ_DEFAULT_SERVER "127.0.0.1:7733"

enum {
    DELAYQ_DEFAULT_TIMEOUT_MS = 10000,
    DELAYQ_BACKLOG_COMMANDS_MAX = 65536,        /* unanswered, before DELAYQ_BUSY */
    DELAYQ_BACKLOG_BYTES_MAX = 8 * 1024 * 1024, /* unsent, before DELAYQ_BUSY */
    DELAYQ_SUBSCRIPTIONS_MAX = 1024
};

enum delayq_status {
    DELAYQ_OK,
    DELAYQ_EXISTS,      /* a job has this id already, and was kept; see the reply's `ended` */
    DELAYQ_NOT_FOUND,   /* no such job, or its lease had ended */
    DELAYQ_REFUSED,     /* the server answered ERR, and nothing has changed */
    DELAYQ_INVALID,     /* not sent: an argument is wrong */
    DELAYQ_UNREACHABLE, /* not sent: there was no connection. Safe to try again */
    DELAYQ_UNKNOWN,     /* sent, but no reply came: it may or may not have been carried out */
    DELAYQ_BUSY,        /* not sent: the backlog is full until delayq_step has run */
    DELAYQ_NO_MEMORY,   /* not sent: out of memory, threads or file descriptors */
    DELAYQ_NO_JOB,      /* delayq_next: none came in time */
    DELAYQ_STOPPED,     /* delayq_next: the subscriber was stopped */
    DELAYQ_UNAVAILABLE, /* a cluster cannot serve it now; nothing changed. Safe to try again */
    DELAYQ_PARTIAL /* PURGE or REVIVE over "name*" missed a shard; see `count`. Safe to try again */
};

/* A few words on a status. A reply's `message` says more. */
const char *delayq_status_text(enum delayq_status status);

/* How a job ended whose id its queue still retains. Such a job will not fire. */
enum delayq_ending {
    DELAYQ_NOT_ENDED,
    DELAYQ_ENDED_DONE,
    DELAYQ_ENDED_CANCELLED,
    DELAYQ_ENDED_EXPIRED,
    DELAYQ_ENDED_PURGED
};

/* The protocol's word for it, such as "cancelled". NULL for DELAYQ_NOT_ENDED. */
const char *delayq_ending_text(enum delayq_ending ending);

struct delayq_reply {
    enum delayq_status status;
    bool replaced;  /* PUT took the place of another job */
    bool late;      /* a delivery of the job removed or changed may have started */
    uint8_t ended;  /* with DELAYQ_EXISTS: an enum delayq_ending */
    int64_t due_ms; /* PUT, MOVE and UPDATE: Unix time */
    uint64_t count; /* PURGE, REVIVE and delayq_take_jobs */
    /* A JSON answer, with a terminator, or NULL. It lasts until the handler returns or, from a
     * blocking call, until the next blocking call on that client. */
    const char *json;
    size_t json_size;
    char id[256];      /* PUT, MOVE and UPDATE */
    char code[16];     /* with DELAYQ_REFUSED: "syntax", "range", "full", ... */
    char message[512]; /* with every status but DELAYQ_OK: what went wrong */
};

/* Any command of the protocol. It is copied when it is sent. */
struct delayq_command {
    const char *verb;  /* "PUT", "CANCEL", "STATS", ... */
    const char *queue; /* with "group=", LIST, PURGE and REVIVE also take "name*" */
    const char *id;    /* for ACK, NACK, TOUCH and RELEASE: a job's receipt */
    /* The time of a PUT or MOVE. Give one of these three, or none for "now". */
    const char *when; /* as the protocol spells it: "30m", "2027-03-01T09:00Z" */
    int64_t delay_ms;
    int64_t at_unix_ms;
    const void *payload; /* for UPDATE, NULL keeps the job's, and "" empties it */
    size_t payload_size;
    const char *const *options; /* "name=value", without quotes, and then NULL */
};

/* Fields will be added at the end; programs built before then keep working. */
struct delayq_options {
    /* "HOST:PORT", "HOST", "[IPv6]:PORT", "tls://HOST:PORT" or "unix:PATH". Of several, with commas
     * between, the first that answers is used, and the next when that one fails. */
    const char *server;
    int timeout_ms;      /* the longest wait for the next reply, connecting included */
    const char *token;   /* shown on each connection */
    const char *ca_file; /* PEM certificates that tls:// trusts, in place of the system's */
};

struct delayq;

/* Make a client, which connects when it has something to send, and again after a break. `options`
 * may be NULL. On failure the result is NULL, and `why`, if not NULL, says why. */
struct delayq *delayq_create_sized(const struct delayq_options *options, size_t options_size,
                                   struct delayq_reply *why);
static inline struct delayq *delayq_create(const struct delayq_options *options,
                                           struct delayq_reply *why)
{
    return delayq_create_sized(options, sizeof *options, why);
}

/* Unsubscribe from everything, wait for the replies that are owed, and destroy. Takes NULL. */
void delayq_close(struct delayq *client);

/* Blocking calls. Each returns the status of its reply. `reply` may be NULL. All but delayq_batch
 * try again after DELAYQ_UNAVAILABLE, at the next server, until the timeout has passed. */

enum delayq_status delayq_call(struct delayq *client, const struct delayq_command *command,
                               struct delayq_reply *reply);

/* delayq_call with the verb PUT, whatever `job` names. */
enum delayq_status delayq_put(struct delayq *client, const struct delayq_command *job,
                              struct delayq_reply *reply);
/* The same with UPDATE: change a job's payload or the options that are named, and keep its time. */
enum delayq_status delayq_update(struct delayq *client, const struct delayq_command *change,
                                 struct delayq_reply *reply);
enum delayq_status delayq_cancel(struct delayq *client, const char *queue, const char *id,
                                 struct delayq_reply *reply);
enum delayq_status delayq_move(struct delayq *client, const char *queue, const char *id,
                               const char *when, struct delayq_reply *reply);
enum delayq_status delayq_get(struct delayq *client, const char *queue, const char *id,
                              struct delayq_reply *reply);
/* A page of what has become of a job or, with no `id`, of the queue's jobs, in the reply's `json`.
 * `options` are as a command's, and may be NULL. */
enum delayq_status delayq_history(struct delayq *client, const char *queue, const char *id,
                                  const char *const *options, struct delayq_reply *reply);

/* Pipeline `count` commands and fill in as many replies. After a broken connection the rest are
 * not sent. Returns the first status that is not DELAYQ_OK, if there is one. */
enum delayq_status delayq_batch(struct delayq *client, const struct delayq_command *commands,
                                size_t count, struct delayq_reply *replies);

/* Taking jobs. */

typedef void delayq_handler(void *context, const struct delayq_reply *reply);

struct delayq_subscription {
    const char *queue; /* "name*" takes every queue with that prefix */
    uint32_t prefetch; /* most jobs held at once; 1 by default */
    int64_t lease_ms;  /* 30 s by default; renewed for as long as a job is held */
    /* Optional. Hears DELAYQ_OK each time the subscription stands, DELAYQ_UNREACHABLE or
     * DELAYQ_UNAVAILABLE each time it will be tried again, and DELAYQ_REFUSED if it is over. */
    delayq_handler *on_change;
    void *context;
};

struct delayq_header {
    const char *name, *value;
};

/* The library owns it. It lasts until it is answered, or its client or subscriber is closed.
 * If the same firing is delivered again before then, as after a crash of the server, it is not
 * handed out a second time: this job's answer goes to the new delivery. */
struct delayq_job {
    const char *queue, *id;
    int64_t due_ms;
    uint32_t attempt;    /* from 1 */
    const char *payload; /* followed by a terminator that is not counted */
    size_t payload_size;
    const char *group; /* NULL if it has none */
    const struct delayq_header *headers;
    size_t header_count;
    uint32_t firing; /* of a series, from 1 */
    uint32_t max_attempts;
    const char *receipt; /* names this delivery on any connection */
};

struct delayq_take_options {
    const char *queue;
    uint32_t count;   /* the most jobs; 1 by default */
    int wait_ms;      /* for the first of them; at most 60 s, on top of the client's timeout */
    int64_t lease_ms; /* 30 s by default */
};

/* TAKE, as a blocking call. `*jobs` is always set to a list that ends with NULL, which lasts until
 * the next delayq_take_jobs on this client. The library does not renew these jobs: TOUCH and answer
 * them with commands that have their receipts, on any client, and not with delayq_answer_job. */
enum delayq_status delayq_take_jobs(struct delayq *client, const struct delayq_take_options *take,
                                    const struct delayq_job *const **jobs,
                                    struct delayq_reply *reply);

/* A client with a thread of its own, which renews leases while yours are at work, reconnects and
 * subscribes again. on_change runs on that thread, and must not call the subscriber. */
struct delayq_subscriber;

/* Returns once the subscription stands, or else NULL as delayq_create does. */
struct delayq_subscriber *
delayq_subscriber_open_sized(const struct delayq_options *options, size_t options_size,
                             const struct delayq_subscription *subscription,
                             struct delayq_reply *why);
static inline struct delayq_subscriber *
delayq_subscriber_open(const struct delayq_options *options,
                       const struct delayq_subscription *subscription, struct delayq_reply *why)
{
    return delayq_subscriber_open_sized(options, sizeof *options, subscription, why);
}

/* Wait for a job; for ever if timeout_ms is negative. DELAYQ_OK, DELAYQ_NO_JOB, DELAYQ_STOPPED, or
 * DELAYQ_REFUSED if the server would not take the subscription again. */
enum delayq_status delayq_next(struct delayq_subscriber *subscriber, int timeout_ms,
                               const struct delayq_job **job);

/* Answer a job and wait for the reply. This frees the job, unless the result is DELAYQ_INVALID.
 * DELAYQ_NOT_FOUND says that the answer came too late. While the server is away, the call waits for
 * about the timeout; after that the answer is still sent, if the server is back before the close.
 * NACK's `when` is a time, "dead", or NULL for the queue's backoff; `reason` is any text or NULL.
 */
enum delayq_status delayq_ack(struct delayq_subscriber *subscriber, const struct delayq_job *job,
                              struct delayq_reply *reply);
enum delayq_status delayq_nack(struct delayq_subscriber *subscriber, const struct delayq_job *job,
                               const char *when, const char *reason, struct delayq_reply *reply);
enum delayq_status delayq_release(struct delayq_subscriber *subscriber,
                                  const struct delayq_job *job, struct delayq_reply *reply);
/* The job comes back after `delay`, such as "10m", at no cost in attempts. */
enum delayq_status delayq_release_after(struct delayq_subscriber *subscriber,
                                        const struct delayq_job *job, const char *delay,
                                        struct delayq_reply *reply);

/* Take no more jobs, release those not started, and wake every delayq_next. Jobs that were started
 * are still renewed, and can be answered. Not for signal handlers. */
void delayq_subscriber_stop(struct delayq_subscriber *subscriber);

/* Stop and free it, once no other thread uses it. A job that was started and not answered counts
 * as a failed attempt. Takes NULL. */
void delayq_subscriber_close(struct delayq_subscriber *subscriber);

/* The non-blocking form, for your own event loop. Handlers run inside delayq_step, in the order of
 * their commands. They may use delayq_send, _subscribe, _unsubscribe, _take and _answer. */

/* Queue a command. On DELAYQ_OK the handler, unless NULL, will be called exactly once. Otherwise
 * it never is, and delayq_error says why. */
enum delayq_status delayq_send(struct delayq *client, const struct delayq_command *command,
                               delayq_handler *handler, void *context);
const char *delayq_error(const struct delayq *client);

/* Commands whose reply has not come yet. */
size_t delayq_pending(const struct delayq *client);

struct delayq_wait {
    int fd; /* -1 when there is none; delayq_step may close it and open another */
    bool readable, writable;
    int timeout_ms; /* -1 when there is none */
};

/* What to wait for before the next delayq_step. Ask again after any other call on the client. */
struct delayq_wait delayq_wait_for(const struct delayq *client);

/* Connect, read, write, renew leases and call handlers, as far as that goes without waiting. */
void delayq_step(struct delayq *client);

/* A loop's turn for programs that have none: wait as delayq_wait_for says, but at most timeout_ms
 * if that is not negative, then step. */
void delayq_poll(struct delayq *client, int timeout_ms);

enum delayq_status delayq_subscribe(struct delayq *client,
                                    const struct delayq_subscription *subscription);

/* End one subscription, or all if `queue` is NULL, and release its jobs that were not taken. The
 * server knows once delayq_pending is 0. */
void delayq_unsubscribe(struct delayq *client, const char *queue);

/* Start the oldest job that has arrived, or return NULL. */
const struct delayq_job *delayq_take(struct delayq *client);

enum delayq_verdict { DELAYQ_ACK, DELAYQ_NACK, DELAYQ_RELEASE };

struct delayq_answer {
    enum delayq_verdict verdict;
    const char *when, *reason; /* as for delayq_nack; a RELEASE may have a delay as `when` */
};

/* Queue a job's answer, as delayq_send does. This frees the job, unless the result is
 * DELAYQ_INVALID. After a break or a handover it is sent again, as for delayq_ack, so its handler
 * may run after those of later commands. */
enum delayq_status delayq_answer_job(struct delayq *client, const struct delayq_job *job,
                                     const struct delayq_answer *answer, delayq_handler *handler,
                                     void *context);

/* Free a client without waiting. Pending handlers hear DELAYQ_UNKNOWN or DELAYQ_UNREACHABLE, and
 * must not use it. Jobs still held count as failed attempts. Takes NULL. */
void delayq_destroy(struct delayq *client);

#ifdef __cplusplus
}
#endif
#endif
