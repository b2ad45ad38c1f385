#pragma once

#include "client/cli/transfer/job_line.h"
#include "client/cli/transfer/summary.h"

enum { IN_FLIGHT_MAX = 16384 };

/* Pipelines the jobs of an import to the daemon, and counts each reply in the summary. In a dry
 * run, it asks only whether their ids are taken. Set `client` and `summary`, and zero the rest. */
struct job_sender {
    struct delayq *client;
    struct summary *summary;
    struct in_flight {
        uint64_t line;
        const char *endpoint;   /* of a PUT, or NULL */
        bool due_at_once;       /* dry run */
    } in_flight[IN_FLIGHT_MAX]; /* a ring of the unanswered jobs */
    uint64_t sent, answered;
    json_t *endpoints;      /* the set of those that the daemon is known to have */
    json_t *ids;            /* the set of "<queue> <id>" that are held or, in a dry run, so far */
    struct held_jobs *held; /* NULL until it is needed */
};

/* Flush it first. */
void job_sender_deinit(struct job_sender *sender);

/* It may hold the job back, and then leaves `job` empty. */
void job_sender_send(struct job_sender *sender, struct job_line *job, uint64_t line);

/* Send those that are held back. */
void job_sender_release(struct job_sender *sender);

/* The same, and wait for all replies. */
void job_sender_flush(struct job_sender *sender);
