#pragma once

/* A client is the engine's side of one connection: requests in, results and jobs out. */

#include "daemon/core/reading.h"
#include "daemon/journal/record.h"
#include "protocol/result.h"

struct client;
/* Whoever owns a client. The engine only hands the pointer back. */
struct session;

enum { MADE_ID_BYTES = 12, PREPARED_COMMANDS_MAX = 32 };

struct command {
    struct request request; /* once prepared, a PUT with no id has been given one */
    struct digest digest;   /* of its queue and id, where it has them */
    char made_id[MADE_ID_BYTES];
};

enum step {
    STEP_DONE,
    STEP_AGAIN, /* execute the command again after others have had a turn */
    STEP_WAIT,  /* execute it again after `wake` */
};

/* None of these may call the engine. */
struct client_calls {
    /* Also called during a stop, when the client comes to hold no job. */
    void (*wake)(struct session *session);
    /* A result may be shown only once the engine's last batch is durable. */
    void (*complete)(struct session *session, const struct result *result);
    /* Close the connection: no result would be true, or a job could not be sent. */
    void (*abort)(struct session *session);
    /* Whether the command at hand may go on building a result that has this size by now. */
    bool (*may_buffer)(struct session *session, size_t size, struct error *err);
    /* After a no, call client_resume when it might be yes. */
    bool (*takes_job)(const struct session *session);
    void (*deliver)(struct session *session, const struct job_frame *frame);
    /* Whether it has commands that have come and have not been executed. */
    bool (*is_behind)(const struct session *session);
    /* For STATS: with those that have no client any more, and still have replies to send. */
    size_t (*count_connections)(const struct session *session);
};

/* What it means for the jobs that a client holds when it goes. */
enum departure {
    DEPARTURE_LOST,    /* their attempts count */
    DEPARTURE_SHARED,  /* likewise, but its connection holds jobs of other engines too */
    DEPARTURE_CLEAN,   /* they cost no attempt */
    DEPARTURE_STOPPED, /* a stop has cut it off: likewise, but leases with receipts go on */
};

/* A job that may have made an earlier connection fail is the only one that its holder has. */
enum isolation {
    ISOLATION_NONE,
    ISOLATION_AWAITED, /* it gets no jobs until it holds none, or until a timer */
    ISOLATION_ON,      /* it holds such a job */
    ISOLATION_WAIVED,  /* it was awaited for too long */
};

enum credit { CREDIT_NONE, CREDIT_SHARED, CREDIT_ALONE };

/* Flow control for a connection that spans several engines. `pattern` is empty unless the job
 * counts against the prefetch of a subscription to a prefix. */
struct meter {
    /* After CREDIT_NONE, call client_ask_meter. */
    enum credit (*credit)(struct meter *meter, struct text pattern);
    /* Whether a job waits for CREDIT_ALONE: for the connection to hold no other, anywhere. */
    void (*await_isolation)(struct meter *meter, bool is_awaited);
    void (*delivered)(struct meter *meter, struct text pattern, uint64_t tag);
    void (*ended)(struct meter *meter, uint64_t tag);
};

void client_destroy(struct client *client, enum departure departure);

/* Commands have come. `reading` was taken after that, and sets the engine's time. */
void client_note_input(struct client *client, struct reading reading);
/* Before they are executed. Each needs a few places in memory that are in no cache, and asking for
 * all of them first turns many waits into one. */
void client_prepare(struct client *client, struct command *commands, size_t count);
/* Commands run one after another. By STEP_DONE it has been completed, unless it is a long poll. */
enum step client_execute(struct client *client, struct command *command);
/* Have a long poll wait no longer. */
void client_interrupt(struct client *client);

size_t client_jobs_held(const struct client *client);
/* Its session may take jobs again. */
void client_resume(struct client *client);

void client_set_meter(struct client *client, struct meter *meter);
/* Its meter may give credit again. */
void client_ask_meter(struct client *client);
/* The job that awaited CREDIT_ALONE has not taken it. */
void client_end_isolation(struct client *client);
