#pragma once

/* All that clients sent to a cluster and saw of it, job by job. Times are on the test's wall clock,
 * which is also the database's. */

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum action { DO_PUT, DO_REPLACE, DO_MOVE, DO_CANCEL, DO_GET };

enum answer {
    ANSWER_NONE, /* it may take effect at any later time, or never */
    ANSWER_ERR,
    ANSWER_ABSENT,  /* NOT_FOUND, or a PUT's OK without "replaced" */
    ANSWER_PRESENT, /* it met the job */
    ANSWER_LATE,    /* the same, and a delivery may have started */
};

struct act {
    enum action action;
    enum answer answer;
    int node;
    int version; /* of the payload that it gives the job, or that it expects there */
    int64_t sent_us, answered_us;
    bool is_absolute;
    int64_t earliest_us; /* the time that it asks for, if it is read at once */
    int64_t due_ms;      /* from the answer */
};

struct arrival {
    int version;
    int64_t at_us, due_ms;
    int64_t acked_us;     /* when ACK or a 2xx was sent, or 0 */
    int64_t confirmed_us; /* when the ACK's OK came, or 0 */
    GQuark webhook_id;    /* 0 at a subscriber */
};

/* One job. Its acts follow each other, and there is at most one PUT and one replacement. */
struct trace {
    unsigned id;
    const char *queue;
    bool is_ordered;  /* its queue has one subscriber at a time */
    int64_t every_us; /* 0 unless it repeats */
    GArray *acts, *arrivals;
};

/* A series is cancelled once it has arrived this often. */
enum { SERIES_ARRIVALS = 2 };

/* Threads hold `lock` to touch any of it. */
struct history {
    GMutex lock;
    GPtrArray *traces; /* by id */
};

void history_init(struct history *history);
void history_deinit(struct history *history);
struct trace *history_add_trace(struct history *history, const char *queue);

/* Takes the lock. The test fails if no such job was put. Returns the arrival's place. */
unsigned history_add_arrival(struct history *history, const char *queue, const char *id,
                             const char *payload, struct arrival arrival, struct trace **trace);

struct act *trace_act(const struct trace *trace, unsigned at);
struct arrival *trace_arrival(const struct trace *trace, unsigned at);
void trace_describe(const struct trace *trace, GString *out);
